// Usage: StartThreads COUNT DEPTH. Prints the nanoseconds to start and join a thread, once the code is warm.
public class StartThreads {
    static long measure(int count, int depth) throws InterruptedException {
        if (depth > 0)
            return measure(count, depth - 1);
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread();
            thread.start();
            thread.join();
        }
        return (System.nanoTime() - start) / count;
    }

    public static void main(String[] arguments) throws InterruptedException {
        int count = Integer.parseInt(arguments[0]), depth = Integer.parseInt(arguments[1]);
        measure(count / 2, depth);
        System.out.println(measure(count, depth));
    }
}
