/** Says "ready", and leaks a thread for each line that it reads. */
public class Attached {
    static void leak() {
        Thread thread = new Thread(java.util.concurrent.locks.LockSupport::park);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        for (int input; (input = System.in.read()) >= 0;) {
            if (input == '\n') {
                leak();
                System.out.println(0);
            }
        }
    }
}
