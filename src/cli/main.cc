// The `berth` command: its arguments and its exit status.

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <string>

#include "base/error.h"
#include "cli/agent.h"
#include "cli/commands.h"
#include "compile/grid.h"

namespace berth::cli {
namespace {

enum ExitStatus { kDone = 0, kFailed = 1, kWrongUsage = 2 };

CLI::Option* AddDeviceOption(CLI::App& command, std::string& device) {
  return command.add_option("--device", device, "One of those that `berth devices` lists")
      ->type_name("NAME")
      ->capture_default_str();
}

CLI::App& AddModelCommand(CLI::App& app, const std::string& name, const std::string& summary, ModelOptions& options) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.add_option("MODEL", options.model, "StableHLO, a jax.export file, a SavedModel folder or a frozen graph")
      ->type_name("PATH")
      ->required();
  command.add_option("-i,--input", options.inputs, "The arguments: .npy in order, .npz and .safetensors by name")
      ->type_name("FILE");
  command.add_option("--signature", options.signature, "A signature of a SavedModel, or nodes of a frozen graph")
      ->type_name("NAME");
  command.add_option("--logdir", options.log_folder, "Where the model's summaries go, for TensorBoard")
      ->type_name("FOLDER");
  CLI::Option* device = AddDeviceOption(command, options.device);
  command.add_option("--devices", options.devices, "The devices to spread the model over, in order; by default all")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->excludes(device);
  CLI::Option* replicas = command.add_option("--replicas", options.replicas, "Share the batch's rows among N devices")
                              ->type_name("N")
                              ->check(CLI::Range(1, static_cast<int>(Grid::kMaxSize)))
                              ->excludes(device);
  command.add_option("--batch", options.batch, "The arguments that hold the batch, if the shapes do not tell")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->needs(replicas);
  return command;
}

void AddTraceOption(CLI::App& command, std::string& path) {
  command.add_option("--trace", path, "Write a timeline of one run's kernels, which Perfetto opens")->type_name("FILE");
}

void AddSubnormalsOption(CLI::App& command, bool& flushes) {
  command.add_flag("--flush-subnormals", flushes, "Treat subnormal floats as zero, as JAX does");
}

Error UsageError(const CLI::App& app, const CLI::ParseError& error) {
  if (!app.get_subcommands().empty()) {
    return InvalidArgument("{}", error.what())
        .WithAdvice(fmt::format("See `berth {} --help`.", app.get_subcommands().front()->get_name()));
  }
  const std::vector<std::string> unknown = app.remaining();
  return (unknown.empty() ? InvalidArgument("no command was given")
                          : InvalidArgument("{} is not a command", unknown[0]))
      .WithAdvice("See `berth --help` for the commands.");
}

void Report(const Error& error) { std::fprintf(stderr, "berth: %s\n", error.what()); }

ExitStatus Main(int argc, char** argv) {
  HandOverToAgent(argc, argv);
  CLI::App app("Runs StableHLO and TensorFlow models on this machine's devices.", "berth");
  app.set_version_flag("--version", "berth " BERTH_VERSION);
  app.require_subcommand(1);

  RunOptions run_options;
  CLI::App& run = AddModelCommand(app, "run", "Run a model and write its results", run_options);
  run.add_option("-o,--output", run_options.output, "Where the results go: .npz, .safetensors, or .npy for one result")
      ->type_name("FILE")
      ->required();
  AddTraceOption(run, run_options.trace);
  AddSubnormalsOption(run, run_options.flush_subnormals);

  BenchOptions bench_options;
  CLI::App& bench = AddModelCommand(app, "bench", "Time a model, making up the inputs not given", bench_options);
  bench.add_option("--seconds", bench_options.seconds, "How long to keep running it")
      ->check(CLI::Range(0.0, 86400.0))
      ->capture_default_str();
  AddTraceOption(bench, bench_options.trace);
  AddSubnormalsOption(bench, bench_options.flush_subnormals);

  InspectOptions inspect_options;
  CLI::App& inspect = AddModelCommand(app, "inspect", "Show a model's signature, kernels and memory", inspect_options);
  inspect.add_option("--graph", inspect_options.graph, "Draw the devices and the bytes between them")
      ->type_name("FILE.svg");

  CheckOptions check_options;
  CLI::App& check = *app.add_subcommand("check", "Run StableHLO files that check their own results");
  check.add_option("FILE", check_options.files, "StableHLO text with check ops")->required();
  AddDeviceOption(check, check_options.device);
  AddSubnormalsOption(check, check_options.flush_subnormals);

  bool as_json = false;
  CLI::App& devices = *app.add_subcommand("devices", "List the devices that this process can use");
  devices.add_flag("--json", as_json, "Print JSON instead of a table");

  // These never get this far, and are here for --help.
  for (const AgentCommand& command : kAgentCommands)
    app.add_subcommand(std::string(command.name), std::string(command.summary));

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return kDone;
  } catch (const CLI::ParseError& error) {
    Report(UsageError(app, error));
    return kWrongUsage;
  }

  if (run.parsed()) Run(run_options);
  if (bench.parsed()) Bench(bench_options);
  const bool has_failures = check.parsed() && !Check(check_options);
  if (inspect.parsed()) Inspect(inspect_options);
  if (devices.parsed()) ListDevices(as_json);
  if (std::fflush(stdout) != 0) throw SystemError(errno, "cannot write to standard output");
  return has_failures ? kFailed : kDone;
}

}  // namespace
}  // namespace berth::cli

int main(int argc, char** argv) {
  // A limit on file size then fails the write, which is cleaned up after, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return berth::cli::Main(argc, argv);
  } catch (...) {
    std::fflush(stdout);
    berth::cli::Report(berth::CurrentError());
    return berth::cli::kFailed;
  }
}
