import java.io.File;
import java.io.Serializable;
import java.util.*;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.spark.paths.SparkPath;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.ProjectingInternalRow;
import org.apache.spark.sql.connector.catalog.*;
import org.apache.spark.sql.connector.distributions.*;
import org.apache.spark.sql.connector.expressions.*;
import org.apache.spark.sql.connector.metric.*;
import org.apache.spark.sql.connector.read.*;
import org.apache.spark.sql.connector.write.*;
import org.apache.spark.sql.execution.datasources.*;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.*;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.apache.spark.util.SerializableConfiguration;
import scala.collection.immutable.Range$;
import scala.jdk.javaapi.CollectionConverters;

/**
 * A catalog for Spark 4.1 that stands in for Iceberg, so that real Spark plans BatchScan, MergeRows, ReplaceData and
 * WriteDelta. It prints the names and metrics that Iceberg does, and reads and writes with Spark's Parquet classes.
 *
 * <p>A table is a folder of Parquet files with the columns id and day, and is partitioned by day. A task reads one
 * file. Writes go to another folder, so every run starts from the same table. The options are root, mode
 * (copy-on-write or merge-on-read) and distribution (hash or none).
 */
public class Lake implements TableCatalog {
  private String name;
  private CaseInsensitiveStringMap options;

  public void initialize(String catalog, CaseInsensitiveStringMap given) { name = catalog; options = given; }
  public String name() { return name; }
  public Identifier[] listTables(String[] namespace) { return new Identifier[0]; }
  public Table loadTable(Identifier table) { return new Folder(new File(options.get("root"), table.name())); }
  public Table alterTable(Identifier table, TableChange... changes) { throw new UnsupportedOperationException(); }
  public boolean dropTable(Identifier table) { return false; }
  public void renameTable(Identifier from, Identifier to) { throw new UnsupportedOperationException(); }

  static scala.collection.immutable.Map<String, String> settings(Map<String, String> map) {
    return scala.collection.immutable.Map.from(CollectionConverters.asScala(map));
  }

  class Folder implements SupportsRead, SupportsWrite, SupportsRowLevelOperations {
    final File path;
    final StructType schema;

    Folder(File path) {
      this.path = path;
      StructField[] fields = SparkSession.active().read().parquet(path.toString()).schema().fields();
      fields[0] = DataTypes.createStructField("id", DataTypes.LongType, false);  // a row id may not be null
      schema = new StructType(fields);
    }

    public String name() { return name + "." + path.getName(); }
    public StructType schema() { return schema; }
    public Set<TableCapability> capabilities() { return Set.of(TableCapability.BATCH_READ, TableCapability.BATCH_WRITE); }
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap ignored) { return new FolderScan(this); }
    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) { return new Operation(this, null).newWriteBuilder(info); }

    public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo info) {
      boolean deltas = "merge-on-read".equals(options.get("mode"));
      return () -> deltas ? new DeltaOperation(this, info.command()) : new Operation(this, info.command());
    }
  }

  class Operation implements RowLevelOperation {
    final Folder table;
    final Command command;

    Operation(Folder table, Command command) { this.table = table; this.command = command; }
    public Command command() { return command; }
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap ignored) { return new FolderScan(table); }

    public DeltaWriteBuilder newWriteBuilder(LogicalWriteInfo info) {
      return new DeltaWriteBuilder() {
        public DeltaWrite build() { return new FolderWrite(table, !"none".equals(options.get("distribution"))); }
      };
    }
  }

  class DeltaOperation extends Operation implements SupportsDelta {
    DeltaOperation(Folder table, Command command) { super(table, command); }
    public NamedReference[] rowId() { return new NamedReference[] {Expressions.column("id")}; }
  }

  public static class Files extends CustomSumMetric {
    public String name() { return "files"; }
    public String description() { return "number of result data files"; }
  }

  public static class Size extends CustomSumMetric {
    public String name() { return "size"; }
    public String description() { return "total data file size (bytes)"; }
  }

  record Value(String name, long value) implements CustomTaskMetric {}
  record Split(File file) implements InputPartition {}

  static class FolderScan implements SupportsPushDownRequiredColumns, Scan, Batch {
    final Folder table;
    final File[] files;
    StructType columns;

    FolderScan(Folder table) {
      this.table = table;
      files = table.path.listFiles((folder, file) -> file.endsWith(".parquet"));
      columns = table.schema;
    }

    public void pruneColumns(StructType wanted) { columns = wanted; }
    public Scan build() { return this; }
    public Batch toBatch() { return this; }
    public StructType readSchema() { return columns; }
    public String description() { return table.name() + " (branch=null) [filters=, groupedBy=]"; }
    public InputPartition[] planInputPartitions() { return Arrays.stream(files).map(Split::new).toArray(Split[]::new); }
    public CustomMetric[] supportedCustomMetrics() { return new CustomMetric[] {new Files(), new Size()}; }

    public CustomTaskMetric[] reportDriverMetrics() {
      long bytes = Arrays.stream(files).mapToLong(File::length).sum();
      return new CustomTaskMetric[] {new Value("files", files.length), new Value("size", bytes)};
    }

    public PartitionReaderFactory createReaderFactory() {
      SparkSession spark = SparkSession.active();
      return new Readers(new ParquetFileFormat().buildReaderWithPartitionValues(
          spark, table.schema, new StructType(), columns, scala.collection.immutable.List$.MODULE$.empty(),
          settings(Map.of("returning_batch", "false")), spark.sessionState().newHadoopConf()));
    }
  }

  record Readers(scala.Function1<PartitionedFile, scala.collection.Iterator<InternalRow>> open)
      implements PartitionReaderFactory {
    public PartitionReader<InternalRow> createReader(InputPartition split) {
      File file = ((Split) split).file();
      var rows = open.apply(new PartitionedFile(
          InternalRow.empty(), SparkPath.fromPathString(file.toString()), 0, file.length(), new String[0], 0,
          file.length(), scala.collection.immutable.Map$.MODULE$.empty()));
      return new PartitionReader<>() {
        InternalRow row;
        public boolean next() { return (row = rows.hasNext() ? rows.next() : null) != null; }
        public InternalRow get() { return row; }
        public void close() {}
      };
    }
  }

  record FolderWrite(Folder table, boolean hashed) implements DeltaWrite, DeltaBatchWrite, RequiresDistributionAndOrdering {
    public String toString() { return "IcebergWrite(table=" + table.name() + ", format=PARQUET)"; }
    public DeltaBatchWrite toBatch() { return this; }
    public SortOrder[] requiredOrdering() { return new SortOrder[0]; }
    public void commit(WriterCommitMessage[] messages) {}
    public void abort(WriterCommitMessage[] messages) {}

    public Distribution requiredDistribution() {
      return hashed ? Distributions.clustered(new Expression[] {Expressions.column("day")}) : Distributions.unspecified();
    }

    public DeltaWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
      try {
        SparkSession spark = SparkSession.active();
        Job job = Job.getInstance(spark.sessionState().newHadoopConf());
        var files = new ParquetFileFormat().prepareWrite(spark, job, settings(Map.of()), table.schema);
        return new Writers(files, new SerializableConfiguration(job.getConfiguration()), table.schema, table.path + ".out");
      } catch (java.io.IOException failure) {
        throw new java.io.UncheckedIOException(failure);
      }
    }
  }

  /** Each keeps a file open for every day that it has met. Deletes are dropped. */
  record Writers(OutputWriterFactory files, SerializableConfiguration conf, StructType schema, String folder)
      implements DeltaWriterFactory, Serializable {
    public DeltaWriter<InternalRow> createWriter(int partition, long task) {
      return new DeltaWriter<>() {
        final Map<Integer, OutputWriter> open = new HashMap<>();
        final ProjectingInternalRow data = new ProjectingInternalRow(schema, Range$.MODULE$.inclusive(1, schema.size()));

        public void insert(InternalRow row) {
          open.computeIfAbsent(row.getInt(schema.fieldIndex("day")), day -> files.newInstance(
              folder + "/" + UUID.randomUUID(), schema, new TaskAttemptContextImpl(conf.value(), new TaskAttemptID())))
              .write(row);
        }

        /** Under ReplaceData a row begins with its operation. */
        public void write(InternalRow row) {
          data.project(row);
          insert(row.numFields() > schema.size() ? data : row);
        }

        public void update(InternalRow metadata, InternalRow id, InternalRow row) { insert(row); }
        public void delete(InternalRow metadata, InternalRow id) {}
        public WriterCommitMessage commit() { open.values().forEach(OutputWriter::close); return null; }
        public void abort() {}
        public void close() {}
      };
    }
  }
}
