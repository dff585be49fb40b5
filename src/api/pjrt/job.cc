#include "api/pjrt/job.h"

#include <absl/strings/numbers.h>
#include <dlfcn.h>

#include <bit>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace berth::pjrt {

using MakeError = ErrorHandle* (*)(int code, const char* message, size_t size);

struct StoreGetArguments {
  Header header = {.struct_size = sizeof(StoreGetArguments)};
  Text key;
  int timeout_ms;
  MakeError* make_error;
  void* context;
  char* value = nullptr;
  size_t value_size = 0;
  void (*release)(char* value) = nullptr;
};

struct StorePutArguments {
  Header header = {.struct_size = sizeof(StorePutArguments)};
  Text key;
  Text value;
  MakeError* make_error;
  void* context;
};

namespace {

constexpr std::string_view kTransportModule = "libberth_gloo.so";
// A process that is killed closes its connections at once. This is for one that falls silent, and must cover the time
// by which the slowest lags behind.
constexpr int kDefaultTimeoutSeconds = 300;

MakeError make_store_error = [](int /*code*/, const char* message, size_t size) {
  return NewErrorHandle(FailedPrecondition("the job's coordinator failed: {}", std::string_view(message, size))
                            .WithAdvice("Check that every process of the job has started, with Berth selected."));
};

const NamedValue* FindOption(Array<NamedValue> options, std::string_view name) {
  for (const NamedValue& option : options.span()) {
    if (ToStringView(option.name) == name) return &option;
  }
  return nullptr;
}

// A number lies where a list has its pointer, and a string is a list of characters.
int IntegerOption(Array<NamedValue> options, std::string_view name, int otherwise) {
  const NamedValue* option = FindOption(options, name);
  return option == nullptr ? otherwise : static_cast<int>(std::bit_cast<int64_t>(option->integers.data));
}

std::string TextOption(Array<NamedValue> options, std::string_view name) {
  const NamedValue* option = FindOption(options, name);
  return option == nullptr ? "" : std::string(ToStringView(std::bit_cast<Text>(option->integers)));
}

std::chrono::seconds PeerTimeout() {
  const char* text = std::getenv("BERTH_PEER_TIMEOUT");
  int seconds = kDefaultTimeoutSeconds;
  constexpr int kLongest = 1'000'000;
  if (text != nullptr && *text != '\0' && (!absl::SimpleAtoi(text, &seconds) || seconds < 1 || seconds > kLongest)) {
    throw InvalidArgument("BERTH_PEER_TIMEOUT must be a whole number from 1 to {}, got \"{}\"", kLongest, text)
        .WithAdvice("Set it to the seconds that a process may wait for another, or unset it.");
  }
  return std::chrono::seconds(seconds);
}

}  // namespace

std::optional<Job> ReadJob(Array<NamedValue> options, const StoreCallbacks& store) {
  Job job = {.process = IntegerOption(options, "node_id", 0),
             .process_count = IntegerOption(options, "num_nodes", 1),
             .address = TextOption(options, "address")};
  if (job.process_count <= 1) return std::nullopt;
  if (store.get == nullptr || store.put == nullptr || job.address.empty() || job.process < 0 ||
      job.process >= job.process_count) {
    throw InvalidArgument("a job of {} processes needs a store, an address and a node_id below that",
                          job.process_count);
  }
  job.timeout = PeerTimeout();
  job.put = [store](const std::string& key, const std::string& value) {
    StorePutArguments call = {
        .key = ArrayOf(key), .value = ArrayOf(value), .make_error = &make_store_error, .context = store.put_context};
    ThrowIfError(store.put(&call));
  };
  job.get = [store](const std::string& key, std::chrono::milliseconds timeout) {
    StoreGetArguments call = {.key = ArrayOf(key),
                              .timeout_ms = static_cast<int>(timeout.count()),
                              .make_error = &make_store_error,
                              .context = store.get_context};
    ThrowIfError(store.get(&call));
    std::string value(call.value, call.value_size);
    call.release(call.value);
    return value;
  };
  return job;
}

std::unique_ptr<Transport> Connect(const Job& job) {
  Dl_info plugin;
  BERTH_CHECK(dladdr(&make_store_error, &plugin) != 0);
  const std::filesystem::path path = std::filesystem::path(plugin.dli_fname).replace_filename(kTransportModule);
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* connect = module == nullptr ? nullptr : dlsym(module, kConnectFunctionName);
  if (connect == nullptr) {
    throw FailedPrecondition("cannot load the transport between processes: {}", dlerror())
        .WithAdvice("Install Debian's libgloo-dev, and build Berth with BERTH_WITH_GLOO on.");
  }
  return std::unique_ptr<Transport>(reinterpret_cast<ConnectFunction*>(connect)(job));
}

}  // namespace berth::pjrt
