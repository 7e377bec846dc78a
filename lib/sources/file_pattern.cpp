#include "sources/file_pattern.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"

namespace dlcache {
namespace {

constexpr std::string_view kShared = "{}";
constexpr std::string_view kAny = "*";
constexpr std::size_t kMaxParts = 32;

std::size_t first_mark(std::string_view text) {
  return std::min(text.find(kShared), text.find(kAny));
}

/// Matches one text. Each mark takes as little as it can, and no place is tried twice.
class Matcher {
 public:
  /// Marks end at or before `stem_end`, so that none takes the extension.
  Matcher(std::span<const std::string> parts, std::string_view text, std::size_t stem_end)
      : parts_(parts), text_(text), stem_end_(stem_end) {}

  bool matches(std::size_t part, std::size_t at) {
    if (part == parts_.size()) {
      return at == text_.size() || at == stem_end_;
    }
    const std::string& wanted = parts_[part];
    if (wanted != kShared && wanted != kAny) {
      return text_.substr(at).starts_with(wanted) && matches(part + 1, at + wanted.size());
    }
    if (failed_.contains({part, at})) {
      return false;
    }
    const bool is_shared = wanted == kShared;
    const std::size_t last = is_shared ? stem_end_ : std::min(text_.find('/', at), text_.size());
    for (std::size_t end = at + (is_shared ? 1 : 0); end <= last; ++end) {
      if (matches(part + 1, end)) {
        if (is_shared) {
          shared.insert(0, std::string(text_.substr(at, end - at)) + (shared.empty() ? "" : "/"));
        }
        return true;
      }
    }
    failed_.emplace(part, at);
    return false;
  }

  std::string shared;

 private:
  std::span<const std::string> parts_;
  std::string_view text_;
  std::size_t stem_end_;
  std::set<std::pair<std::size_t, std::size_t>> failed_;
};

}  // namespace

FilePattern::FilePattern(const Path& path) {
  // The folders above the dataset may have a mark's characters in their names.
  std::string rest;
  for (const Path& part : path) {
    if (rest.empty() &&
        (first_mark(part.native()) == std::string::npos || is_folder(folder_ / part))) {
      folder_ /= part;
    } else if (!part.empty()) {
      rest += (rest.empty() ? "" : "/") + composed(part.native());
    }
  }
  for (std::string_view text = rest; !text.empty();) {
    const std::size_t mark = text.starts_with(kAny) ? kAny.size() : kShared.size();
    const std::size_t literal = std::min(first_mark(text), text.size());
    text.remove_prefix(parts_.emplace_back(text.substr(0, literal > 0 ? literal : mark)).size());
  }
  if (parts_.size() > kMaxParts) {
    reject("the pattern {} has too many wildcards", quote(path.native()));
  }
  if (!parts_.empty() && !is_among(parts_, kShared)) {
    if (parts_.back() != kAny) {
      as_folders_ = parts_;
      as_folders_.insert(as_folders_.end(), {"/", std::string(kShared)});
    }
    // In "*.*", the last mark is the extension.
    auto last = std::ranges::find(parts_.rbegin(), parts_.rend(), kAny);
    *(rest.ends_with(".*") && first_mark(rest) + 1 < rest.size()
          ? std::find(std::next(last), parts_.rend(), kAny)
          : last) = kShared;
  }
}

std::optional<std::string> FilePattern::match(std::string_view key) const {
  const std::string text = composed(key);
  const std::size_t dot = text.find_last_of("./");
  const std::size_t stem_end = dot != std::string::npos && text[dot] == '.' ? dot : text.size();
  if (is_plain_folder()) {
    return text.substr(0, stem_end);
  }
  for (const std::vector<std::string>* parts : {&parts_, &as_folders_}) {
    if (Matcher matcher(*parts, text, stem_end); !parts->empty() && matcher.matches(0, 0)) {
      return std::move(matcher.shared);
    }
  }
  return std::nullopt;
}

std::vector<MatchedFile> FilePattern::images(Inventory& inventory) const {
  std::vector<MatchedFile> found;
  const Folder& root = inventory.folder(folder_);
  root.for_each([&](const Folder& folder) {
    const std::string prefix =
        &folder == &root ? "" : folder.path.lexically_relative(root.path).native() + "/";
    for (const std::string& name : folder.images) {
      if (auto shared = match(prefix + name)) {
        found.push_back({prefix + name, std::move(*shared)});
      }
    }
  });
  return found;
}

}  // namespace dlcache
