/** Starts one thread of its own, and waits for the test. */
public class Sleeper {
    public static void main(String[] arguments) throws Exception {
        Thread thread = new Thread(() -> {
            System.out.println("ready");
            java.util.concurrent.locks.LockSupport.parkNanos(Long.MAX_VALUE);
        }, "sleeper");
        thread.start();
        thread.join();
    }
}
