import java.io.BufferedReader;
import java.io.FileReader;
import java.io.Reader;
import java.lang.management.ManagementFactory;
import weka.classifiers.rules.JRip;
import weka.core.Instances;

/**
 * Fits RIPPER for benchmarks/rules.py. The arguments are pairs of training and test ARFF files.
 * Each pair prints one line: CPU seconds, conditions, then the class of each test row.
 */
public class Ripper {
    public static void main(String[] files) throws Exception {
        for (int pair = 0; pair < files.length; pair += 2) {
            Instances training = read(files[pair]);
            Instances test = read(files[pair + 1]);
            JRip ripper = new JRip();
            long began = cpuNanoseconds();
            ripper.buildClassifier(training);
            StringBuilder line = new StringBuilder().append((cpuNanoseconds() - began) * 1e-9);
            double conditions = 0;
            for (Object rule : ripper.getRuleset().toArray()) {
                conditions += ((weka.classifiers.rules.Rule) rule).size();
            }
            line.append(' ').append(conditions);
            for (int row = 0; row < test.numInstances(); row++) {
                line.append(' ').append(ripper.classifyInstance(test.instance(row)));
            }
            System.out.println(line);
        }
    }

    private static long cpuNanoseconds() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    private static Instances read(String file) throws Exception {
        try (Reader reader = new BufferedReader(new FileReader(file))) {
            Instances rows = new Instances(reader);
            rows.setClassIndex(rows.numAttributes() - 1);
            return rows;
        }
    }
}
