// The plugin's entry point, and what it tells a client about itself.

#include <array>

#include "api/pjrt/function_table.h"
#include "api/pjrt/profiler.h"

namespace berth::pjrt {
namespace {

// The client converts each program to this version, so Berth's reader sees one op set whatever the version of JAX.
constexpr std::array<int64_t, 3> kStablehloVersion = {1, 13, 0};

struct InitializeArguments {
  Header header;
};

void Initialize(InitializeArguments& /*call*/) {}

struct AttributesArguments {
  Header header;
  Array<NamedValue> attributes;
};

void GetAttributes(AttributesArguments& call) {
  static const std::array attributes = {
      NamedValue{.name = ArrayOf(std::string_view("stablehlo_current_version")),
                 .integers = ArrayOf(kStablehloVersion)},
  };
  call.attributes = ArrayOf(attributes);
}

FunctionTable MakeFunctionTable() {
  FunctionTable table;
  table.SetExtensions(ProfilerExtension());
  table.Set<Initialize>(Slot::kPluginInitialize);
  table.Set<GetAttributes>(Slot::kPluginAttributes);
  AddErrorFunctions(table);
  AddEventFunctions(table);
  AddClientFunctions(table);
  AddDeviceFunctions(table);
  AddBufferFunctions(table);
  AddTransferFunctions(table);
  AddExecutableFunctions(table);
  return table;
}

}  // namespace
}  // namespace berth::pjrt

extern "C" __attribute__((visibility("default"))) const void* GetPjrtApi() {
  static const berth::pjrt::FunctionTable table = berth::pjrt::MakeFunctionTable();
  return &table;
}
