/* Usage: java -cp SPMF TimeEfim.java INPUT OUTPUT MIN_VALUE RUNS. It prints each run's seconds. */
import ca.pfv.spmf.algorithms.frequentpatterns.efim.AlgoEFIM;

public class TimeEfim {
    public static void main(String[] arguments) throws Exception {
        for (int run = 0; run < Integer.parseInt(arguments[3]); run++) {
            long start = System.nanoTime();

            new AlgoEFIM().runAlgorithm(Integer.parseInt(arguments[2]), arguments[0], arguments[1],
                                        true, Integer.MAX_VALUE, true);
            System.out.println("seconds " + (System.nanoTime() - start) / 1e9);
        }
    }
}
