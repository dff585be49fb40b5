// The table of functions that is the whole of the plugin's interface.
#pragma once

#include <array>
#include <cstdint>

#include "api/pjrt/abi.h"
#include "api/pjrt/error.h"
#include "base/error.h"
#include "base/math.h"

namespace berth::pjrt {

// Where each function that Berth has lies in the table. Every other slot answers UNIMPLEMENTED, which JAX takes
// well from some functions and answers by aborting from others.
enum class Slot : uint8_t {
  kErrorDestroy = 0,
  kErrorMessage = 1,
  kErrorCode = 2,
  kErrorForEachPayload = 132,

  kPluginInitialize = 3,
  kPluginAttributes = 4,

  kEventDestroy = 5,
  kEventIsReady = 6,
  kEventError = 7,
  kEventAwait = 8,
  kEventOnReady = 9,

  kClientCreate = 10,
  kClientDestroy = 11,
  kClientPlatformName = 12,
  kClientProcessIndex = 13,
  kClientPlatformVersion = 14,
  kClientDevices = 15,
  kClientAddressableDevices = 16,
  kClientLookupDevice = 17,
  kClientLookupAddressableDevice = 18,
  kClientAddressableMemories = 19,
  kClientCompile = 20,
  kClientDefaultDeviceAssignment = 21,
  kClientBufferFromHost = 22,
  kClientCreateView = 93,
  kClientCreateUninitializedBuffer = 112,
  kClientUpdateProcessInfo = 113,

  kDescriptionId = 23,
  kDescriptionProcessIndex = 24,
  kDescriptionAttributes = 25,
  kDescriptionKind = 26,
  kDescriptionDebugString = 27,
  kDescriptionToString = 28,
  kDeviceDescription = 29,
  kDeviceIsAddressable = 30,
  kDeviceLocalHardwareId = 31,
  kDeviceAddressableMemories = 32,
  kDeviceDefaultMemory = 33,
  kDeviceMemoryStats = 34,
  kDeviceAttributes = 128,

  kMemoryId = 35,
  kMemoryKind = 36,
  kMemoryDebugString = 37,
  kMemoryToString = 38,
  kMemoryAddressableByDevices = 39,
  kMemoryKindId = 97,

  kExecutableDestroy = 40,
  kExecutableName = 41,
  kExecutableReplicaCount = 42,
  kExecutablePartitionCount = 43,
  kExecutableOutputCount = 44,
  kExecutableCodeSize = 45,
  kExecutableOutputMemoryKinds = 47,
  kExecutableOutputElementTypes = 90,
  kExecutableOutputDimensions = 91,
  kExecutableMemoryStats = 96,
  kExecutableParameterMemoryKinds = 134,

  kLoadedDestroy = 50,
  kLoadedExecutable = 51,
  kLoadedAddressableDevices = 52,
  kLoadedExecute = 55,
  kLoadedDeviceAssignment = 117,
  kLoadedLogicalDeviceIds = 130,

  kBufferDestroy = 58,
  kBufferElementType = 59,
  kBufferDimensions = 60,
  kBufferUnpaddedDimensions = 61,
  kBufferDynamicDimensions = 62,
  kBufferSizeOnDevice = 64,
  kBufferDevice = 65,
  kBufferMemory = 66,
  kBufferDelete = 67,
  kBufferIsDeleted = 68,
  kBufferToHost = 70,
  kBufferIsOnCpu = 71,
  kBufferReadyEvent = 72,
  kBufferUnsafePointer = 73,
  kBufferAddExternalReference = 74,
  kBufferDropExternalReference = 75,
  kBufferAddress = 76,
  kBufferCopyToMemory = 92,
};

class FunctionTable {
 public:
  static constexpr int kSlotCount = 138;
  using Function = ErrorHandle* (*)(void* arguments);

  FunctionTable();

  void* extensions() const { return header_.extensions; }
  void SetExtensions(void* first) { header_.extensions = first; }

  // `kHandler` takes a reference to its struct of arguments, and throws if it fails.
  template <auto kHandler>
  static Function Wrap() {
    return [](void* arguments) { return Call(kHandler, arguments); };
  }
  template <auto kHandler>
  void Set(Slot slot) {
    functions_[static_cast<int>(slot)] = Wrap<kHandler>();
  }

 private:
  // The one place where C calls into C++, and so the one place that has to stop exceptions.
  template <typename Arguments>
  static ErrorHandle* Call(void (*handler)(Arguments&), void* untyped) noexcept {
    try {
      Arguments& arguments = *static_cast<Arguments*>(untyped);
      if (RoundUp(arguments.header.struct_size, alignof(Arguments)) < sizeof(Arguments)) {
        ThrowClientTooOld(arguments.header.struct_size, sizeof(Arguments));
      }
      handler(arguments);
      return nullptr;
    } catch (...) {
      return NewErrorHandle(CurrentError());
    }
  }
  [[noreturn]] static void ThrowClientTooOld(size_t given_size, size_t needed_size);

  struct Version {
    Header header = {.struct_size = sizeof(Version)};
    int major_version = kMajorVersion;
    int minor_version = kMinorVersion;
  };

  // The client reads these three as a C struct.
  Header header_ = {.struct_size = sizeof(FunctionTable)};
  Version version_;
  std::array<Function, kSlotCount> functions_;
};

// Each is defined beside the functions that it adds.
void AddErrorFunctions(FunctionTable& table);
void AddEventFunctions(FunctionTable& table);
void AddClientFunctions(FunctionTable& table);
void AddDeviceFunctions(FunctionTable& table);
void AddBufferFunctions(FunctionTable& table);
void AddTransferFunctions(FunctionTable& table);
void AddExecutableFunctions(FunctionTable& table);

}  // namespace berth::pjrt
