// Where a model's summaries go. The folders that the model itself names are never written to.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "import/tensorflow/files/event_file.h"

namespace berth {

// Safe to use from any thread.
class SummaryLog {
 public:
  // Nothing is made in `folder` until a summary is written.
  explicit SummaryLog(std::filesystem::path folder);
  SummaryLog(const SummaryLog&) = delete;
  SummaryLog& operator=(const SummaryLog&) = delete;
  ~SummaryLog();

  // How a program names this log.
  int64_t id() const { return id_; }

  // If a model has several writers, each gets a folder inside the log's, named like the last part of its own.
  void AddWriter(const std::string& writer, const std::string& own_folder);
  void Write(const std::string& writer, int64_t step, std::string_view summary);

 private:
  std::filesystem::path folder_;
  int64_t id_;
  std::mutex mutex_;
  std::map<std::string, std::string> subfolders_;                        // By writer.
  std::map<std::string, std::unique_ptr<tensorflow::EventFile>> files_;  // By subfolder.
};

}  // namespace berth
