#include "node/manifest/field.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "node/host/files.h"
#include "node/manifest/quantity.h"

namespace berth::node {

struct Field::Node {
  enum class Kind { kNull, kText, kList, kMap };

  Kind kind = Kind::kNull;
  int line = 0;
  bool is_read = false;
  std::string text;
  std::vector<std::shared_ptr<Node>> items;
  std::map<std::string, std::shared_ptr<Node>> entries;
};

namespace {

using Kind = Field::Node::Kind;

constexpr off_t kLargestFile = 4 << 20;

// Aliases can make a short file endless, hence the limits.
class Converter {
 public:
  explicit Converter(const Path& file) : file_(file) {}

  std::shared_ptr<Field::Node> Convert(const YAML::Node& yaml, int depth) {
    constexpr int kDeepest = 64;
    constexpr int kMostNodes = 200'000;
    if (depth > kDeepest || ++count_ > kMostNodes) {
      throw Locate(yaml, InvalidArgument("a file may have {} values, {} levels deep", kMostNodes, kDeepest));
    }
    auto node = std::make_shared<Field::Node>();
    node->line = yaml.Mark().line + 1;
    if (yaml.IsScalar()) {
      node->kind = Kind::kText;
      node->text = yaml.Scalar();
    } else if (yaml.IsSequence()) {
      node->kind = Kind::kList;
      for (const YAML::Node& item : yaml) node->items.push_back(Convert(item, depth + 1));
    } else if (yaml.IsMap()) {
      node->kind = Kind::kMap;
      ConvertEntries(yaml, depth, *node);
    }
    return node;
  }

 private:
  void ConvertEntries(const YAML::Node& yaml, int depth, Field::Node& node) {
    std::vector<std::shared_ptr<Field::Node>> merged;
    for (const auto& entry : yaml) {
      const std::string key = entry.first.Scalar();
      const std::shared_ptr<Field::Node> value = Convert(entry.second, depth + 1);
      value->line = entry.first.Mark().line + 1;
      if (key == "<<") {
        merged = value->kind == Kind::kList ? value->items : std::vector{value};
      } else if (!node.entries.emplace(key, value).second) {
        throw Locate(entry.first, InvalidArgument("{} is given twice", key)
                                      .WithAdvice("Remove one, or put a line with --- between two documents."));
      }
    }
    for (const std::shared_ptr<Field::Node>& other : merged) node.entries.merge(other->entries);
  }

  Error Locate(const YAML::Node& yaml, const Error& error) const {
    return error.WithContext(fmt::format("{}:{}", file_.string(), yaml.Mark().line + 1));
  }

  const Path& file_;
  int count_ = 0;
};

void MarkRead(Field::Node& node) {
  node.is_read = true;
  for (const auto& item : node.items) MarkRead(*item);
  for (const auto& [key, value] : node.entries) MarkRead(*value);
}

void AppendCanonical(const Field::Node& node, std::string& text) {
  text += fmt::format("({}:{}", node.text.size(), node.text);
  for (const auto& item : node.items) AppendCanonical(*item, text);
  for (const auto& [key, value] : node.entries) {
    text += key;
    AppendCanonical(*value, text);
  }
  text += ")";
}

}  // namespace

Field::Field(std::shared_ptr<Node> node, std::shared_ptr<const Path> file, std::string trail, int line)
    : node_(std::move(node)), file_(std::move(file)), trail_(std::move(trail)), line_(line) {}

std::vector<Field> Field::ReadFile(const Path& path) {
  const Descriptor file = Open(path, O_RDONLY);
  std::string text;
  while (ReadSome(file, text, path)) {
    if (text.size() > kLargestFile) throw InvalidArgument("{} is over {} MiB", path.string(), kLargestFile >> 20);
  }
  return Parse(text, path);
}

std::vector<Field> Field::Parse(const std::string& text, const Path& path) try {
  const auto file = std::make_shared<const Path>(path);
  Converter converter(path);
  std::vector<Field> documents;
  for (const YAML::Node& yaml : YAML::LoadAll(text)) {
    if (!yaml.IsNull()) documents.push_back(Field(converter.Convert(yaml, 0), file, "", yaml.Mark().line + 1));
  }
  return documents;
} catch (const YAML::Exception& error) {
  throw InvalidArgument("{}:{}: this is not YAML: {}", path.string(), error.mark.line + 1, error.msg)
      .WithAdvice("Check the indentation, which must be spaces, and the quotes near that line.");
}

Field::operator bool() const { return node_ != nullptr && node_->kind != Kind::kNull; }

Field Field::Child(const std::shared_ptr<Node>& node, std::string trail) const {
  if (node != nullptr) node->is_read = true;
  return {node, file_, std::move(trail), node != nullptr ? node->line : line_};
}

Field Field::operator[](const std::string& key) const {
  std::string trail = trail_.empty() ? key : trail_ + "." + key;
  if (!*this) return Child(nullptr, std::move(trail));
  if (node_->kind != Kind::kMap) throw Locate(InvalidArgument("expected lines of the form `name: value`"));
  const auto found = node_->entries.find(key);
  return Child(found != node_->entries.end() ? found->second : nullptr, std::move(trail));
}

std::vector<Field> Field::Items() const {
  if (!*this) return {};
  if (node_->kind != Kind::kList) throw Locate(InvalidArgument("expected a list"));
  std::vector<Field> items;
  for (const auto& item : node_->items) items.push_back(Child(item, fmt::format("{}[{}]", trail_, items.size())));
  return items;
}

std::vector<std::pair<std::string, Field>> Field::Entries() const {
  if (!*this) return {};
  if (node_->kind != Kind::kMap) throw Locate(InvalidArgument("expected lines of the form `name: value`"));
  std::vector<std::pair<std::string, Field>> entries;
  for (const auto& [key, value] : node_->entries) entries.emplace_back(key, (*this)[key]);
  return entries;
}

Strings Field::Texts() const {
  Strings texts;
  for (const Field& item : Items()) texts.push_back(item.Text());
  return texts;
}

std::map<std::string, std::string> Field::TextMap() const {
  std::map<std::string, std::string> texts;
  for (const auto& [key, value] : Entries()) texts[key] = value.TextOr("");
  return texts;
}

std::string Field::Text() const {
  if (!*this) throw Locate(InvalidArgument("this is required").WithAdvice("Add it, and check its spelling."));
  if (node_->kind != Kind::kText) throw Locate(InvalidArgument("expected text").WithAdvice("Put it in quotes."));
  if (node_->text.find('\0') != std::string::npos) throw Locate(InvalidArgument("text cannot hold a zero byte"));
  return node_->text;
}

std::string Field::OneOf(std::initializer_list<std::string_view> choices) const {
  std::string text = TextOr(std::string(*choices.begin()));
  if (std::ranges::count(choices, text) > 0) return text;
  throw Locate(Unimplemented("{:?} is not supported", text)
                   .WithAdvice(fmt::format("Use one of {:?}.", fmt::join(choices, ", "))));
}

bool Field::FlagOr(bool fallback) const {
  if (!*this) return fallback;
  bool flag = false;
  if (YAML::convert<bool>::decode(YAML::Node(Text()), flag)) return flag;
  throw Locate(InvalidArgument("expected true or false, got {:?}", Text()));
}

std::optional<int64_t> Field::Integer(int64_t least, int64_t most) const {
  if (!*this) return std::nullopt;
  std::string text = Text();
  if (text.starts_with("0o")) text.erase(1, 1);
  // As in Kubernetes, a leading zero means octal.
  char* end = nullptr;
  const int64_t value = std::strtoll(text.c_str(), &end, 0);
  if (!text.empty() && *end == '\0' && value >= least && value <= most) return value;
  throw Locate(InvalidArgument("expected a whole number from {} to {}, got {:?}", least, most, Text()));
}

int64_t Field::Quantity(int64_t scale) const {
  if (!*this) return 0;
  const std::string text = Text();
  return Within([&] { return ParseQuantity(text, scale); });
}

Path Field::ResolvePath(const std::string& text) const {
  if (text.empty()) throw Locate(InvalidArgument("the path is empty"));
  return (std::filesystem::absolute(*file_).parent_path() / text).lexically_normal();
}

void Field::Skip() const {
  if (node_ != nullptr) MarkRead(*node_);
}

void Field::RefuseUnread() const {
  if (!*this) return;
  for (const Field& item : node_->kind == Kind::kList ? Items() : std::vector<Field>()) item.RefuseUnread();
  for (const auto& [key, value] : node_->entries) {
    const bool is_read = value->is_read;
    const Field field = (*this)[key];
    if (!is_read && field) {
      throw field.Locate(Unimplemented("Berth cannot honour this field")
                             .WithAdvice("Check its spelling and indentation, or remove it. docs/manifests.md lists "
                                         "the fields that work."));
    }
    field.RefuseUnread();
  }
}

Error Field::Locate(const Error& error) const { return error.WithContext(Where()); }

std::string Field::Where() const {
  return fmt::format("{}:{}{}{}", file_->string(), line_, trail_.empty() ? "" : ": ", trail_);
}

std::string Field::Canonical() const {
  std::string text;
  if (node_ != nullptr) AppendCanonical(*node_, text);
  return text;
}

}  // namespace berth::node
