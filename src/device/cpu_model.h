#pragma once

#include <filesystem>
#include <string>

namespace berth {

// The processor's name in `root`/proc/cpuinfo, such as "AMD EPYC 7B13". Where the kernel gives none, as on most Arm
// machines, the name of the architecture.
std::string ReadCpuModel(const std::filesystem::path& root = "/");

}  // namespace berth
