package dev.evalpipe.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.cli.commands.CancelCommand;
import dev.evalpipe.cli.commands.CleanCommand;
import dev.evalpipe.cli.commands.CompareCommand;
import dev.evalpipe.cli.commands.DoctorCommand;
import dev.evalpipe.cli.commands.ExportCommand;
import dev.evalpipe.cli.commands.FetchCommand;
import dev.evalpipe.cli.commands.ForkCommand;
import dev.evalpipe.cli.commands.InitCommand;
import dev.evalpipe.cli.commands.ListCommand;
import dev.evalpipe.cli.commands.ReportCommand;
import dev.evalpipe.cli.commands.RescoreCommand;
import dev.evalpipe.cli.commands.RunCommand;
import dev.evalpipe.cli.commands.SchemaCommand;
import dev.evalpipe.cli.commands.ServeCommand;
import dev.evalpipe.cli.commands.StatusCommand;
import dev.evalpipe.cli.commands.ValidateCommand;
import dev.evalpipe.cli.commands.ViewCommand;
import dev.evalpipe.cli.commands.WarmUpCommand;
import dev.evalpipe.cli.commands.WatchCommand;
import dev.evalpipe.cli.launch.Preloading;
import dev.evalpipe.runtime.CarrierWatchdog;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.run.Provenance;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Finds the command, runs it, and turns what it throws into a message and an exit status. */
@Command(
    name = "evalpipe",
    description = "Evaluates language models and agents.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    usageHelpAutoWidth = true)
public final class Main {

  private static final int BAD_INPUT = 2;

  private static final Map<String, Class<?>> COMMANDS = new LinkedHashMap<>();

  static {
    COMMANDS.put("run", RunCommand.class);
    COMMANDS.put("list", ListCommand.class);
    COMMANDS.put("init", InitCommand.class);
    COMMANDS.put("validate", ValidateCommand.class);
    COMMANDS.put("schema", SchemaCommand.class);
    COMMANDS.put("report", ReportCommand.class);
    COMMANDS.put("compare", CompareCommand.class);
    COMMANDS.put("export", ExportCommand.class);
    COMMANDS.put("rescore", RescoreCommand.class);
    COMMANDS.put("fork", ForkCommand.class);
    COMMANDS.put("view", ViewCommand.class);
    COMMANDS.put("watch", WatchCommand.class);
    COMMANDS.put("status", StatusCommand.class);
    COMMANDS.put("cancel", CancelCommand.class);
    COMMANDS.put("fetch", FetchCommand.class);
    COMMANDS.put("serve", ServeCommand.class);
    COMMANDS.put("clean", CleanCommand.class);
    COMMANDS.put("doctor", DoctorCommand.class);
    COMMANDS.put("warm-up", WarmUpCommand.class);
  }

  private Main() {}

  public static void main(String[] args) {
    System.setOut(new PrintStream(new FileOutputStream(FileDescriptor.out), false, UTF_8));
    CarrierWatchdog.start();
    Logging.configure();
    Thread.setDefaultUncaughtExceptionHandler(Failures::uncaught);
    if (args.length > 0 && List.of("run", "rescore", "fork").contains(args[0])) {
      Preloading.begin();
    }
    CommandLine line = new CommandLine(new Main());
    line.getCommandSpec().version("evalpipe " + Provenance.VERSION);
    // Only the command that was asked for is inspected, which keeps start-up short.
    if (args.length > 0 && COMMANDS.containsKey(args[0])) {
      line.addSubcommand(args[0], COMMANDS.get(args[0]));
    } else {
      COMMANDS.forEach(line::addSubcommand);
    }
    line.setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler((e, _) -> usageError(e))
        .setExecutionExceptionHandler((e, _, _) -> failure(e));
    if (args.length == 0) {
      line.usage(System.err);
      Shutdown.exit(BAD_INPUT);
    }
    Shutdown.exit(line.execute(args));
  }

  private static int usageError(ParameterException e) {
    System.err.println("error: " + e.getMessage());
    UnmatchedArgumentException.printSuggestions(e, System.err);
    System.err.println(
        "  fix: see '" + e.getCommandLine().getCommandSpec().qualifiedName() + " --help'");
    return BAD_INPUT;
  }

  private static int failure(Exception e) {
    if (e instanceof BadInputException bad) {
      bad.problems()
          .forEach(
              problem -> System.err.println("error: " + TerminalText.plain(problem.toString())));
      return BAD_INPUT;
    }
    LoggerFactory.getLogger(Main.class).debug("The command failed", e);
    Failures.report(Failures.explain("", e));
    return Failures.FAILED;
  }
}
