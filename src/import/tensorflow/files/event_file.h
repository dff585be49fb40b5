// The files of summaries that TensorBoard reads.
#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

#include "ir/type.h"

namespace berth::tensorflow {

// Any thread may write. Each event reaches the file whole, before Write returns.
class EventFile {
 public:
  // Makes the folder if need be, and a new file in it.
  explicit EventFile(const std::filesystem::path& folder);
  EventFile(const EventFile&) = delete;
  EventFile& operator=(const EventFile&) = delete;
  ~EventFile();

  // `summary` is one of those below.
  void Write(int64_t step, std::string_view summary);

 private:
  void WriteEvent(const std::string& fields);

  std::filesystem::path path_;
  std::mutex mutex_;
  int descriptor_ = -1;
};

// `tensor` is a TensorProto, and `metadata` the message that tells TensorBoard how to show it.
std::string TensorSummary(std::string_view tag, std::string_view tensor, std::string_view metadata);
std::string ScalarSummary(std::string_view tag, float value);

}  // namespace berth::tensorflow
