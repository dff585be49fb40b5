// The subcommands of `berth`. Each prints to standard output, and throws if its work fails.
#pragma once

#include <string>
#include <vector>

namespace berth::cli {

// What the subcommands that take a model have in common.
struct ModelOptions {
  std::string model;
  std::vector<std::string> inputs;
  std::string device;  // If empty, the model is spread over `devices`.
  std::vector<std::string> devices;
  int replicas = 1;
  std::vector<std::string> batch;
  std::string signature;
  std::string log_folder;
  bool flush_subnormals = false;
};

struct RunOptions : ModelOptions {
  std::string output;
  std::string trace;
};

struct BenchOptions : ModelOptions {
  double seconds = 1;
  std::string trace;
};

struct InspectOptions : ModelOptions {
  std::string graph;
};

struct CheckOptions {
  std::vector<std::string> files;
  std::string device = "cpu:0";
  bool flush_subnormals = false;
};

void Run(const RunOptions& options);
void Bench(const BenchOptions& options);
// Reports on each file, and returns whether all passed.
bool Check(const CheckOptions& options);
void Inspect(const InspectOptions& options);
void ListDevices(bool as_json);

}  // namespace berth::cli
