#include "import/tensorflow/files/event_file.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <random>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/protobuf.h"
#include "import/tensor_files/little_endian.h"
#include "import/tensorflow/files/masked_crc.h"

namespace berth::tensorflow {
namespace {

using namespace protobuf;

enum EventField { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };
enum SummaryField { kValue = 1 };
enum ValueField { kTag = 1, kSimpleValue = 2, kTensor = 8, kMetadata = 9 };

double SecondsSinceEpoch() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string WithChecksum(const std::string& bytes) { return bytes + EncodeLittleEndian(MaskCrc(Crc32c(bytes)), 4); }

Error WriteError(int error_number, const std::filesystem::path& path) {
  return SystemError(error_number, fmt::format("cannot write summaries to {}", path.string()))
      .WithAdvice("Name a log folder that this user may write, and that has room.");
}

}  // namespace

// TensorBoard looks for "tfevents" in a name, and reads a folder's files in the order of their names.
EventFile::EventFile(const std::filesystem::path& folder)
    : path_(folder /
            fmt::format("events.out.tfevents.{:.6f}.berth.{:08x}.v2", SecondsSinceEpoch(), std::random_device()())) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw WriteError(failure.value(), folder);
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  if (descriptor_ < 0) throw WriteError(errno, path_);
  absl::Cleanup close_file = [this] { close(descriptor_); };
  WriteEvent(BytesField(kFileVersion, "brain.Event:2"));
  std::move(close_file).Cancel();
}

EventFile::~EventFile() { close(descriptor_); }

void EventFile::Write(int64_t step, std::string_view summary) {
  WriteEvent(NumberField(kStep, step) + BytesField(kSummary, summary));
}

void EventFile::WriteEvent(const std::string& fields) {
  const std::string event = DoubleField(kWallTime, SecondsSinceEpoch()) + fields;
  const std::string record = WithChecksum(EncodeLittleEndian(event.size(), 8)) + WithChecksum(event);
  const std::lock_guard lock(mutex_);
  for (std::string_view rest = record; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, rest.data(), rest.size()));
    if (count < 0) throw WriteError(errno, path_);
    rest.remove_prefix(count);
  }
}

std::string TensorSummary(std::string_view tag, std::string_view tensor, std::string_view metadata) {
  return BytesField(kValue, BytesField(kTag, tag) + BytesField(kTensor, tensor) + BytesField(kMetadata, metadata));
}

std::string ScalarSummary(std::string_view tag, float value) {
  return BytesField(kValue, BytesField(kTag, tag) + FloatField(kSimpleValue, value));
}

}  // namespace berth::tensorflow
