// The subcommands of `berth`. Each prints to standard output, and throws if its work fails.
#pragma once

#include <string>
#include <vector>

namespace berth::cli {

// What the subcommands that take a model have in common.
struct ModelOptions {
  std::string model;
  std::vector<std::string> inputs;
  std::string device = "cpu:0";
};

struct RunOptions : ModelOptions {
  std::string output;
  std::string trace;
};

struct BenchOptions : ModelOptions {
  double seconds = 1;
  std::string trace;
};

void Run(const RunOptions& options);
void Bench(const BenchOptions& options);
void Inspect(const ModelOptions& options);
void ListDevices(bool as_json);

}  // namespace berth::cli
