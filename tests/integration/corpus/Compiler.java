import com.sun.source.util.JavacTask;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import javax.tools.*;
import jdk.jfr.Recording;

/** Compiler FILE: javac at work, under Flight Recorder. See workload.h for the protocol. */
public class Compiler {
    static long parseNs, analyzeNs;

    static long cpuTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    static void compile(String source, long ns) throws IOException {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        for (long end = cpuTime() + ns; cpuTime() < end;)
            try (StandardJavaFileManager files = javac.getStandardFileManager(null, null, null)) {
                JavacTask task = (JavacTask) javac.getTask(null, files, null, List.of("-proc:none"),
                        null, files.getJavaFileObjects(source));
                parseNs -= cpuTime();
                task.parse();
                parseNs += cpuTime();
                analyzeNs -= cpuTime();
                task.analyze();
                analyzeNs += cpuTime();
            }
    }

    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        Recording own = new Recording();
        own.enable("jdk.ExecutionSample").with("period", "1 ms");
        compile(args[0], 1_000_000_000L);
        own.start();
        System.out.println("ready");
        input.readLine();
        parseNs = analyzeNs = 0;
        long began = cpuTime();
        compile(args[0], 4_000_000_000L);
        System.out.printf("compile %d%nparse %d%nanalyze %d%ndone%n", cpuTime() - began, parseNs,
                analyzeNs);
        input.readLine();
        own.dump(Path.of("own.jfr"));
    }
}
