import java.io.*;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;
import java.util.regex.*;

/** Inside MODE: Java code whose stacks and times are known. See workload.h for the protocol. */
public class Inside {
    static final BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    static final ReentrantLock lock = new ReentrantLock();
    static final long SECOND = 1_000_000_000L;
    static volatile long sink;
    static volatile boolean parks;

    static void sayAndWait(String word) throws IOException {
        System.out.println(word);
        input.readLine();
    }

    static void nap() {
        LockSupport.parkNanos(10_000_000);
    }

    static synchronized void withMonitor() {
        nap();
    }

    static void withLock() {
        lock.lock();
        nap();
        lock.unlock();
    }

    static void inner() {
        while (parks)
            LockSupport.park();
    }

    static void outer(int depth) {
        if (depth > 0)
            outer(depth - 1);
        else
            inner();
    }

    static void start(String name, Runnable body) {
        Thread thread = new Thread(() -> { for (;;) body.run(); }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static long cpuTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    static void sorting(long ns) {
        for (long end = cpuTime() + ns; cpuTime() < end;) {
            TreeMap<String, Integer> map = new TreeMap<>();
            for (int i = 0; i < 3000; i++)
                map.merge(Integer.toHexString(i * 7919 % 1009), i, Integer::sum);
            sink += map.values().stream().filter(n -> n % 2 == 0).count();
        }
    }

    static void matching(long ns) {
        for (long end = cpuTime() + ns; cpuTime() < end;)
            for (int i = 0; i < 500; i++)
                sink += Pattern.compile("(\\d+)-(a|b)*c").matcher(String.format("%d-abac", i)).find() ? 1 : 0;
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(bean -> !bean.getName().contains("Cycles")).mapToLong(bean -> bean.getCollectionCount()).sum();
    }

    static long pausedMs() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionTime()).sum();
    }

    static void collecting() throws IOException {
        long[][] live = new long[1_500_000][4];
        sayAndWait("ready");
        long count = collections(), ms = pausedMs();
        for (int at = 0; pausedMs() < ms + 1000;)
            for (int i = 0; i < 100_000; i++)
                live[at = (at + 7919) % live.length] = new long[4];
        System.out.println("collections " + (collections() - count) + "\npaused_ms " + (pausedMs() - ms));
    }

    public static void main(String[] args) throws Exception {
        ExecutorService idle = Executors.newFixedThreadPool(Integer.getInteger("idle", 4));
        ((ThreadPoolExecutor) idle).prestartAllCoreThreads();
        if (args[0].equals("gc")) {
            collecting();
        } else if (args[0].equals("sleeping")) {
            start("compiled", () -> outer(3));
            Thread.sleep(500);
            parks = true;
            start("late", () -> outer(40));
            sayAndWait("ready");
        } else if (args[0].equals("running")) {
            sayAndWait("ready");
            long began = cpuTime(), sortingNs = 0;
            for (int i = 0; i < Integer.getInteger("rounds", 20); i++) {
                sortingNs -= cpuTime();
                sorting(SECOND * 7 / 100);
                sortingNs += cpuTime();
                matching(SECOND * 3 / 100);
            }
            System.out.println("sorting " + sortingNs + "\nboth " + (cpuTime() - began));
        } else {
            for (int i = 0; i < 4 && !args[0].equals("idle"); i++)
                start("queued", args[0].equals("monitor") ? Inside::withMonitor : Inside::withLock);
            sayAndWait("ready");
        }
        sayAndWait("done");
        System.exit(0);
    }
}
