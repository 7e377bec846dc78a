#include "sources/layouts/tail_index.hpp"

#include <algorithm>

#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"

namespace dlcache {

std::string_view tail_of(std::string_view path, std::size_t count) {
  std::size_t start = path.size() + 1;
  for (; count > 0; --count) {
    if (start < 2) {
      return {};
    }
    start = path.rfind('/', start - 2) + 1;
  }
  return path.substr(std::min(start, path.size()));
}

std::vector<std::size_t> TailIndex::ending_in(std::string_view tail) {
  const std::hash<std::string_view> hash;
  const auto count = static_cast<std::size_t>(std::ranges::count(tail, '/')) + 1;
  // Once a level is empty, no path is that deep.
  while (levels_.size() < count && (levels_.empty() || !levels_.back().empty())) {
    std::vector<Entry>& level = levels_.emplace_back();
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (const auto own = tail_of(files_[i].shared, levels_.size()); !own.empty()) {
        level.emplace_back(hash(own), i);
      }
    }
    std::ranges::sort(level);
  }
  std::vector<std::size_t> found;
  if (count <= levels_.size()) {
    for (const auto& [same, i] :
         std::ranges::equal_range(levels_[count - 1], hash(tail), {}, &Entry::first)) {
      if (tail_of(files_[i].shared, count) == tail) {
        found.push_back(i);
      }
    }
  }
  return found;
}

std::string plain_path(std::string_view written) {
  std::string path = composed(written);
  std::ranges::replace(path, '\\', '/');
  const bool is_plain =
      path.find("./") == std::string::npos && path.find("//") == std::string::npos;
  return is_plain ? path : Path(path).lexically_normal().native();
}

std::string_view without_image_extension(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  const bool has_one = dot != std::string_view::npos && is_image_extension(path.substr(dot));
  return has_one ? path.substr(0, dot) : path;
}

}  // namespace dlcache
