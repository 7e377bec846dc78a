#include "sources/records/shard_pattern.hpp"

#include <glob.h>

#include "base/errors.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxPatternFiles = 1'000'000;

void add_matches(const std::string& pattern, std::vector<Path>& files) {
  if (may_exist(pattern)) {
    files.emplace_back(pattern);
    return;
  }
  glob_t found = {};
  const int status = ::glob(pattern.c_str(), 0, nullptr, &found);  // NOLINT(concurrency-mt-unsafe)
  const std::span matches(found.gl_pathv, status == 0 ? found.gl_pathc : 0);
  files.insert(files.end(), matches.begin(), matches.end());
  ::globfree(&found);
  if (status != 0) {
    fail("no file matches {}", quote(pattern));
  }
}

/// The braces before `from` are expanded already. A missing file ends even a huge range at once.
void expand_braces(const std::string& pattern, std::size_t from, std::vector<Path>& files) {
  const std::size_t open = pattern.find('{', from);
  const std::size_t close = pattern.find('}', open);
  if (close == std::string::npos) {
    add_matches(pattern, files);
    if (files.size() > kMaxPatternFiles) {
      fail("a pattern can match at most {} files", kMaxPatternFiles);
    }
    return;
  }
  const auto expand_with = [&](const std::string& word) {
    expand_braces(pattern.substr(0, open) + word + pattern.substr(close + 1), open + word.size(),
                  files);
  };
  const std::string inside = pattern.substr(open + 1, close - open - 1);
  const std::size_t dots = std::min(inside.find(".."), inside.size());
  const auto first = parse_number<std::uint32_t>(inside.substr(0, dots));
  const auto last = parse_number<std::uint32_t>(inside.substr(std::min(dots + 2, inside.size())));
  if (first && last && *first <= *last) {
    for (std::uint64_t number = *first; number <= *last; ++number) {
      expand_with(fmt::format("{:0{}}", number, inside.starts_with('0') ? dots : 1));
    }
  } else if (inside.find(',') == std::string::npos) {
    expand_braces(pattern, close, files);
  } else {
    for (std::size_t start = 0; start <= inside.size();) {
      const std::size_t comma = std::min(inside.find(',', start), inside.size());
      expand_with(inside.substr(start, comma - start));
      start = comma + 1;
    }
  }
}

}  // namespace

bool is_shard_pattern(const Path& path) {
  return path.native().find_first_of("{*?[") != std::string::npos &&
         path.filename().has_extension() && !may_exist(path);
}

std::vector<Path> expand_shard_pattern(const Path& pattern) {
  std::vector<Path> files;
  expand_braces(pattern, 0, files);
  return files;
}

Path folder_of_pattern(const Path& pattern) {
  Path folder = pattern.parent_path();
  while (!is_folder(folder)) {
    folder = folder.parent_path();
  }
  return folder;
}

}  // namespace dlcache
