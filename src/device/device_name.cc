#include "device/device_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/error.h"

namespace berth {
namespace {

std::optional<int> ParseNumber(const std::string& text) {
  if (text == "*") return std::nullopt;
  int number = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) || !absl::SimpleAtoi(text, &number)) {
    throw InvalidArgument("expected a number, got \"{}\"", text);
  }
  return number;
}

std::optional<std::string> ParseWord(const std::string& text) {
  if (text == "*") return std::nullopt;
  const auto is_word_character = [](char character) { return absl::ascii_isalnum(character) || character == '_'; };
  if (text.empty() || !absl::ascii_isalpha(text.front()) || !std::ranges::all_of(text, is_word_character)) {
    throw InvalidArgument("expected a word, got \"{}\"", text);
  }
  return text;
}

// Stores one field, which is given as the parts between its colons, and returns the field's name.
std::string ParseField(std::vector<std::string> parts, DeviceName& name) {
  const bool is_address = parts[0] == "job" || parts[0] == "replica" || parts[0] == "task";
  if (!is_address && parts[0] != "device") parts.insert(parts.begin(), "device");
  const std::string& field = parts[0];
  if (parts.size() < 2) throw InvalidArgument("{} has no value", field);
  if (parts.size() > (is_address ? 2 : 3)) throw InvalidArgument("{} has too many parts", field);

  if (field == "job") name.job = ParseWord(parts[1]);
  if (field == "replica") name.replica = ParseNumber(parts[1]);
  if (field == "task") name.task = ParseNumber(parts[1]);
  if (field == "device") name.type = ParseWord(absl::AsciiStrToUpper(parts[1]));
  if (parts.size() == 3) name.index = ParseNumber(parts[2]);
  return field;
}

template <typename T>
bool FieldMatches(const std::optional<T>& wanted, const std::optional<T>& actual) {
  return !wanted || wanted == actual;
}

}  // namespace

DeviceName DeviceName::Parse(std::string_view text) {
  DeviceName name;
  std::set<std::string> seen;
  try {
    for (const absl::string_view part : absl::StrSplit(std::string(text), '/', absl::SkipEmpty())) {
      const std::string field = ParseField(absl::StrSplit(part, ':'), name);
      if (!seen.insert(field).second) throw InvalidArgument("{} is given twice", field);
    }
  } catch (const Error& error) {
    throw error.WithContext(fmt::format("\"{}\" is not a device name", text))
        .WithAdvice("Write a name such as cpu:0 or /job:localhost/replica:0/task:0/device:CPU:0.");
  }
  return name;
}

DeviceName DeviceName::Local(std::string_view type, int index) {
  return {
      .job = "localhost", .replica = 0, .task = 0, .type = absl::AsciiStrToUpper(std::string(type)), .index = index};
}

bool DeviceName::Matches(const DeviceName& device) const {
  return FieldMatches(job, device.job) && FieldMatches(replica, device.replica) && FieldMatches(task, device.task) &&
         FieldMatches(type, device.type) && FieldMatches(index, device.index);
}

DeviceName DeviceName::MergedWith(const DeviceName& other) const {
  DeviceName merged = {.job = job ? job : other.job,
                       .replica = replica ? replica : other.replica,
                       .task = task ? task : other.task,
                       .type = type ? type : other.type,
                       .index = index ? index : other.index};
  if (!other.Matches(merged)) {
    throw InvalidArgument("no device can be both {} and {}", ToString(), other.ToString())
        .WithAdvice("Leave the field in which they differ out of one of them.");
  }
  return merged;
}

std::string DeviceName::ToString() const {
  std::string text;
  if (job) text += fmt::format("/job:{}", *job);
  if (replica) text += fmt::format("/replica:{}", *replica);
  if (task) text += fmt::format("/task:{}", *task);
  if (type || index) text += fmt::format("/device:{}:{}", type.value_or("*"), index ? std::to_string(*index) : "*");
  return text;
}

}  // namespace berth
