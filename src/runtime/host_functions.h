// Functions that the surrounding process supplies by name, and that programs reach with custom_call.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ir/attribute.h"
#include "ir/type.h"

namespace berth {

// One custom_call in a program.
struct HostCallSite {
  std::vector<Type> operand_types;  // Tensors and tokens.
  std::vector<Type> result_types;
  Attributes config;
};

// Reads and writes dense arrays in host memory, and throws if it fails. It is called on the thread that runs the
// program, so on several at once, and may itself run programs.
using HostFunction = std::function<void(std::span<std::byte* const> operands, std::span<std::byte* const> results)>;
// Makes the function for one call site, when its program is loaded. Throws if it cannot serve that site.
using HostFunctionBinder = std::function<HostFunction(const HostCallSite& site)>;

// Both are safe to call from any thread. Registering a name again affects only the programs loaded afterwards.
void RegisterHostFunction(const std::string& name, HostFunctionBinder binder);
// Throws if nothing has that name.
HostFunction BindHostFunction(const std::string& name, const HostCallSite& site);

}  // namespace berth
