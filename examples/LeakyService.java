// A service that makes a pool for each report and never shuts it down. docs/java-and-python.md shows what grapnel says.
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class LeakyService {
    static void exportReport() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        pool.submit(() -> "report").get();
    }

    public static void main(String[] arguments) throws Exception {
        for (int request = 0; request < 3; request++)
            exportReport();
        System.exit(0);
    }
}
