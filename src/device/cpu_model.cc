#include "device/cpu_model.h"

#include <absl/strings/ascii.h>
#include <sys/utsname.h>

#include <fstream>

namespace berth {

std::string ReadCpuModel(const std::filesystem::path& root) {
  std::ifstream stream(root / "proc/cpuinfo");
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with("model name")) continue;
    std::string model = line.substr(line.find(':') + 1);
    absl::RemoveExtraAsciiWhitespace(&model);
    return model;
  }
  utsname system = {};
  uname(&system);
  return system.machine;
}

}  // namespace berth
