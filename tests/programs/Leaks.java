// Leaks threads in known ways. The first argument names the scenario. It ends by System.exit, as a service does.
import java.lang.reflect.Method;
import java.util.Timer;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

public class Leaks {
    static final String LONG_NAME = "connection-keeper-for-the-orders-database-";

    static void idle() {
        while (true)
            LockSupport.park();
    }

    static void exportReport() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (int i = 0; i < 2; i++)
            pool.submit(() -> {}).get(); // line: export
    }

    static void sendMail() throws Exception {
        Executors.newSingleThreadExecutor().submit(() -> {}).get(); // line: mail
    }

    static void scheduleRefresh() {
        new Timer("cache-refresh-timer-of-the-catalogue"); // line: timer
    }

    static void tidyPool() throws Exception {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>());
        Thread worker = pool.submit(Thread::currentThread).get();
        pool.shutdown();
        awaitEnd(worker);
    }

    // join returns a little before the system's thread ends, so wait for that too.
    static void awaitEnd(Thread thread) throws Exception {
        thread.join();
        String cut = thread.getName().substring(0, Math.min(15, thread.getName().length()));
        for (java.io.File task : new java.io.File("/proc/self/task").listFiles()) {
            try {
                while (java.nio.file.Files.readString(task.toPath().resolve("comm")).equals(cut + "\n"))
                    Thread.yield();
            } catch (java.io.IOException gone) {
                continue;
            }
        }
    }

    static void executors() throws Exception {
        for (int i = 0; i < 3; i++)
            exportReport(); // line: requests
        sendMail();
        for (int i = 0; i < 4; i++)
            scheduleRefresh();
        tidyPool();
    }

    static void names() throws Exception {
        for (int i = 0; i < 100; i++) {
            Thread thread = new Thread(() -> {}, LONG_NAME + "done-" + i);
            thread.start();
            awaitEnd(thread);
        }
        for (String name : new String[] {LONG_NAME + "1", LONG_NAME + "2", "\u001b[2J\"\u00e9\ud83e\uddf5", "x".repeat(500)})
            new Thread(Leaks::idle, name).start();
        CountDownLatch renamed = new CountDownLatch(1);
        new Thread(() -> {
            Thread.currentThread().setName(LONG_NAME + "renamed");
            renamed.countDown();
            idle();
        }, "first-name").start();
        renamed.await();
    }

    static void startAndJoin() {
        Thread thread = new Thread(() -> {});
        thread.start();
        while (thread.isAlive())
            Thread.yield();
    }

    public static void throughLambda() {
        Runnable lambda = () -> startAndJoin();
        lambda.run();
    }

    static void hot() throws Exception {
        Method method = Leaks.class.getMethod("throughLambda");
        for (int i = 0; i < 1000; i++)
            method.invoke(null);
    }

    static ExecutorService makePool(String name) {
        return Executors.newCachedThreadPool(work -> new Thread(work, name + "-" + System.nanoTime()));
    }

    static void fedTogether() {
        for (ExecutorService pool : new ExecutorService[] {makePool("orders"), makePool("orders"), makePool("billing")})
            pool.execute(Leaks::idle);
    }

    static void left(int turns, int depth) {
        turn(turns, depth);
    }

    static void right(int turns, int depth) {
        turn(turns, depth);
    }

    static void turn(int turns, int depth) {
        if (depth == 0)
            startAndJoin();
        else if (turns % 2 == 0)
            left(turns / 2, depth - 1);
        else
            right(turns / 2, depth - 1);
    }

    // Takes the path that spells a number, in binary, 10 * (number + 1) times.
    static void paths() {
        for (int round = 0; round < 160; round++) {
            for (int turns = round / 10; turns < 16; turns++)
                turn(turns, 4);
            if (round % 40 == 0)
                System.gc();
        }
    }

    static void deep(int depth) {
        if (depth > 0)
            deep(depth - 1);
        else
            new Thread(Leaks::idle).start();
    }

    static void services() throws Exception {
        new ProcessBuilder("true").start().waitFor();
        CountDownLatch ran = new CountDownLatch(1);
        ForkJoinPool.commonPool().execute(ran::countDown);
        ran.await();
    }

    static void startTwice() throws Exception {
        Thread thread = new Thread(Leaks::idle);
        thread.start();
        try {
            thread.start();
        } catch (IllegalThreadStateException expected) {
            System.out.println("refused");
        }
        try {
            new Thread(null, Leaks::idle, "huge", 1L << 60).start();
        } catch (OutOfMemoryError expected) {
            System.out.println("no room");
        }
    }

    // On virtual threads where the JDK has them.
    static void fromTasks() throws Exception {
        ExecutorService pool = Runtime.version().feature() < 21 ? ForkJoinPool.commonPool()
            : (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        CountDownLatch done = new CountDownLatch(20);
        for (int i = 0; i < 20; i++) {
            pool.submit(() -> {
                Thread.sleep(1);
                scheduleRefresh();
                done.countDown();
                return null;
            });
        }
        done.await();
    }

    // For each line of input, until its end.
    static void onRequest() throws Exception {
        var input = new java.io.BufferedReader(new java.io.InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) {
            scheduleRefresh();
            System.out.println("done");
        }
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "executors" -> executors();
            case "names" -> names();
            case "hot" -> hot();
            case "paths" -> paths();
            case "together" -> fedTogether();
            case "deep" -> deep(300);
            case "services" -> services();
            case "failures" -> startTwice();
            case "tasks" -> fromTasks();
            case "requests" -> onRequest();
            default -> throw new IllegalArgumentException(arguments[0]);
        }
        System.exit(0);
    }
}
