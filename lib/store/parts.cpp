#include "store/parts.hpp"

#include <algorithm>
#include <sstream>

#include "base/errors.hpp"

namespace dlcache {
namespace fs = std::filesystem;

std::string BuildPart::name() const { return fmt::format("{}/{}", number, count); }

Path BuildPart::in(const Path& cache) const {
  return cache / kPartFolder / fmt::format("{}-of-{}", number, count);
}

std::vector<BuildPart> pending_parts(const Path& cache) {
  std::vector<BuildPart> parts;
  std::error_code error;
  for (fs::directory_iterator entry(cache / kPartFolder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    BuildPart part;
    std::istringstream name(entry->path().filename());
    (name >> part.number).ignore(4) >> part.count;
    if (part.in(cache) == entry->path() && part.number >= 0 && part.number < part.count &&
        part.count <= kMaxParts) {
      parts.push_back(part);
    }
  }
  std::ranges::sort(parts);
  return parts;
}

std::string name_parts(std::span<const BuildPart> parts) {
  constexpr std::size_t kMaxLength = 400;
  std::string list;
  for (auto first = parts.begin(); first != parts.end();) {
    if (list.size() > kMaxLength) {
      return list + ", ...";
    }
    auto last = first;
    while (last + 1 != parts.end() && last[1] == BuildPart{last->count, last->number + 1}) {
      ++last;
    }
    list +=
        (list.empty() ? "" : ", ") + first->name() + (last > first ? " to " + last->name() : "");
    first = last + 1;
  }
  return list;
}

}  // namespace dlcache
