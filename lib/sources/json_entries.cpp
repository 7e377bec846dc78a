#include "sources/json_entries.hpp"

#include <istream>
#include <limits>
#include <streambuf>
#include <vector>

#include "sources/escape.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// In one entry, which is held whole.
constexpr std::int64_t kMaxValues = std::int64_t{1} << 21U;
/// Anything but a number in a list takes about this many times the memory, and counts so.
constexpr std::int64_t kOtherValue = 8;

/// The parser knows no NaN, so it gets this number, which no program writes, in its place.
constexpr std::string_view kNotFinite = "0.0E-00000";

/// Replaces the words NaN and Infinity outside strings, in a text that comes in blocks.
class WordFilter {
 public:
  void filter(std::string_view block, std::string& out) {
    std::size_t copied = 0;
    for (std::size_t at = 0; at < block.size(); ++at) {
      const char letter = block[at];
      if (in_string_) {
        in_string_ = escaped_ || letter != '"';
        escaped_ = !escaped_ && letter == '\\';
      } else if (letter == 'N' || letter == 'I' || !word_.empty()) {
        out += block.substr(copied, at - copied);
        copied = at + 1;
        extend_word(letter, out);
      } else {
        in_string_ = letter == '"';
      }
    }
    out += block.substr(copied);
  }

 private:
  void extend_word(char letter, std::string& out) {
    word_ += letter;
    const std::string_view whole = word_[0] == 'N' ? "NaN" : "Infinity";
    if (word_ == whole) {
      out.append(kNotFinite).append(" ");
      word_.clear();
    } else if (!whole.starts_with(word_)) {
      out += std::exchange(word_, {});  // The parser refuses it.
    }
  }

  bool in_string_ = false;
  bool escaped_ = false;
  std::string word_;
};

/// Unlike a mapping, it keeps nothing resident, and survives a file that is cut meanwhile.
class FileBuffer final : public std::streambuf {
 public:
  explicit FileBuffer(const ByteReader& file) : file_(&file) {}

 private:
  int_type underflow() override {
    text_.clear();
    for (std::size_t count = 1; count > 0 && text_.empty(); offset_ += count) {
      count = file_->read_at(offset_, std::as_writable_bytes(std::span(block_)));
      check_not_utf16(file_->name(), {block_.data(), count});
      filter_.filter({block_.data(), count}, text_);
    }
    setg(text_.data(), text_.data(), text_.data() + text_.size());
    return text_.empty() ? traits_type::eof() : traits_type::to_int_type(text_[0]);
  }

  const ByteReader* file_;
  std::uint64_t offset_ = 0;
  std::string block_ = std::string(std::size_t{256} << 10U, '\0');
  WordFilter filter_;
  std::string text_;
};

/// Takes the parser's events. Its own way of dropping values is quadratic in a list's length.
class EntryBuilder {
 public:
  EntryBuilder(const Path& path, const VisitEntry& visit)
      : name_(quote(path.native())), visit_(&visit) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& text) {
    return add(text.ends_with(kNotFinite) ? std::numeric_limits<double>::quiet_NaN() : value);
  }
  bool string(std::string& value) { return add(value); }
  bool binary(Json::binary_t& /*value*/) { return add(nullptr); }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    (depth_ == 1 ? section_ : key_) = name;
    entries_ = depth_ == 1 ? 0 : entries_;
    return true;
  }

  [[noreturn]] bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                                const Json::exception& error) {
    const std::string_view cause = error.what();
    fail("{} is not valid JSON in UTF-8: {}", name_,
         printable(cause.substr(cause.find(' ') + 1, 200)));
  }

 private:
  /// Inside the root and one of its lists.
  static constexpr int kEntryDepth = 2;

  Json& place(Json value) {
    const bool listed = !open_.empty() && open_.back()->is_array();
    values_ += listed && value.is_number() ? 1 : kOtherValue;
    if (values_ > kMaxValues) {
      fail("{}: an entry of {} has more than {} numbers, or {} other values", name_,
           excerpt(section_), kMaxValues, kMaxValues / kOtherValue);
    }
    if (open_.empty()) {
      return entry_ = std::move(value);
    }
    Json& parent = *open_.back();
    return listed ? parent.emplace_back(std::move(value)) : parent[key_] = std::move(value);
  }

  void visit_if_whole() {
    if (open_.empty()) {
      values_ = 0;
      (*visit_)(section_, ++entries_, entry_);
    }
  }

  bool add(Json value) {
    if (depth_ >= kEntryDepth) {
      place(std::move(value));
      visit_if_whole();
    }
    return true;
  }

  bool open(Json container) {
    if (depth_ == 0 && container.is_array()) {
      fail(
          "{} contains a list, but a COCO file must be a JSON object with images, annotations and "
          "categories",
          name_);
    }
    if (++depth_ > kMaxJsonDepth) {
      fail("{} is nested more than {} levels deep", name_, kMaxJsonDepth);
    }
    if (depth_ > kEntryDepth) {
      open_.push_back(&place(std::move(container)));
    }
    return true;
  }

  bool close() {
    if (depth_-- > kEntryDepth) {
      open_.pop_back();
      visit_if_whole();
    }
    return true;
  }

  std::string name_;
  const VisitEntry* visit_;
  int depth_ = 0;
  std::string section_;
  std::int64_t entries_ = 0;
  Json entry_;
  std::int64_t values_ = 0;
  /// The entry's unfinished lists and objects, and the name of the next member.
  std::vector<Json*> open_;
  std::string key_;
};

}  // namespace

void read_json_entries(const Path& path, const VisitEntry& visit) {
  const auto opened = open_source_file(path);
  const ByteReader& file = *opened;
  if (file.size() == 0) {
    fail("{} is empty", quote(path.native()));
  }
  if (file.size() > kMaxJsonFileBytes) {
    fail("{} is {}, which is above the limit of {}", quote(path.native()), human_bytes(file.size()),
         human_bytes(kMaxJsonFileBytes));
  }
  FileBuffer buffer(file);
  std::istream stream(&buffer);
  EntryBuilder builder(path, visit);
  Json::sax_parse(stream, &builder);
}

}  // namespace dlcache
