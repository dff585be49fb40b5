#include "api/session/summary_log.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "base/error.h"
#include "import/tensorflow/files/tensor_proto.h"
#include "import/tensorflow/translate/environment.h"
#include "runtime/host_functions.h"

namespace berth {
namespace {

template <typename Number>
Number Load(const std::byte* address) {
  Number number{};
  std::memcpy(&number, address, sizeof(number));
  return number;
}

// The logs that exist. Their ids are random, so that no other program can name one.
class OpenLogs {
 public:
  // Never destroyed, because other threads may compile while the process exits.
  static OpenLogs& Get() {
    static auto* const logs = new OpenLogs;
    return *logs;
  }

  int64_t Add(SummaryLog* log) {
    std::random_device entropy;
    const int64_t id = std::uniform_int_distribution<int64_t>()(entropy);
    const std::lock_guard lock(mutex_);
    logs_[id] = log;
    return id;
  }

  void Remove(int64_t id) {
    const std::lock_guard lock(mutex_);
    logs_.erase(id);
  }

 private:
  OpenLogs() {
    RegisterHostFunction(std::string(tensorflow::kWriteSummaryCall),
                         [this](const HostCallSite& site) { return Bind(site); });
  }

  // A log outlives the programs of its model.
  HostFunction Bind(const HostCallSite& site) {
    const std::lock_guard lock(mutex_);
    const auto found = logs_.find(site.config.Int("log"));
    if (found == logs_.end()) throw InvalidArgument("only a TensorFlow model can write summaries");
    return [log = found->second, site](std::span<std::byte* const> operands, std::span<std::byte* const> /*results*/) {
      log->Write(site.config.String("writer"), Load<int64_t>(operands[0]), Encode(site, operands.back()));
    };
  }

  static std::string Encode(const HostCallSite& site, const std::byte* value) {
    const Attributes& config = site.config;
    if (config.Find("metadata") == nullptr) return tensorflow::ScalarSummary(config.String("tag"), Load<float>(value));
    const Type& type = site.operand_types.back();
    const std::string_view content(reinterpret_cast<const char*>(value), type.byte_size());
    const std::string tensor =
        config.Find("tensor") != nullptr ? config.String("tensor") : tensorflow::EncodeTensor(type, content);
    return tensorflow::TensorSummary(config.String("tag"), tensor, config.String("metadata"));
  }

  std::mutex mutex_;
  std::map<int64_t, SummaryLog*> logs_;
};

// Only letters, digits, dashes and underscores, so that it cannot lead out of a folder.
std::string LastPart(std::string path) {
  constexpr size_t kMaxLength = 100;
  path.erase(path.find_last_not_of('/') + 1);
  std::string part = path.substr(path.rfind('/') + 1, kMaxLength);
  std::ranges::replace_if(
      part, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  return part;
}

}  // namespace

SummaryLog::SummaryLog(std::filesystem::path folder) : folder_(std::move(folder)), id_(OpenLogs::Get().Add(this)) {}

SummaryLog::~SummaryLog() { OpenLogs::Get().Remove(id_); }

void SummaryLog::AddWriter(const std::string& writer, const std::string& own_folder) {
  const std::lock_guard lock(mutex_);
  subfolders_[writer] = LastPart(own_folder);
}

void SummaryLog::Write(const std::string& writer, int64_t step, std::string_view summary) {
  const std::lock_guard lock(mutex_);
  const std::string subfolder = subfolders_.size() > 1 ? subfolders_[writer] : "";
  std::unique_ptr<tensorflow::EventFile>& file = files_[subfolder];
  if (file == nullptr) file = std::make_unique<tensorflow::EventFile>(folder_ / subfolder);
  file->Write(step, summary);
}

}  // namespace berth
