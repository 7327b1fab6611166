/** Keeps 60 MiB alive while it makes garbage. Without -Xmx its heap is a share of the job's limit. */
public class Churn {
    public static void main(String[] arguments) throws InterruptedException {
        byte[][] alive = new byte[600][];
        for (int i = 0; i < 3 * alive.length; i++)
            alive[i % alive.length] = new byte[100 << 10];
        Thread.sleep(2000);
        System.out.println("largest heap: " + (Runtime.getRuntime().maxMemory() >> 20) + " MiB");
    }
}
