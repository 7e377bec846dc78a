#include "store/rows.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/mapping.hpp"

namespace dlcache {

Rows Rows::of_ranges(std::vector<Slice> ranges) {
  Rows rows;
  for (const Slice& range : ranges) {
    rows.ends_.push_back(rows.size_ += range.size());
  }
  rows.ranges_ = std::move(ranges);
  return rows;
}

Rows Rows::of_list(std::vector<std::int64_t> numbers) {
  const auto owner = std::make_shared<const std::vector<std::int64_t>>(std::move(numbers));
  Rows rows;
  rows.size_ = std::ssize(*owner);
  rows.list_ = *owner;
  rows.list_owner_ = owner;
  return rows;
}

Rows Rows::of_pieces(std::span<const Shifted> pieces) {
  if (std::ranges::all_of(pieces, [](const Shifted& piece) { return piece.rows.list_.empty(); })) {
    std::vector<Slice> ranges;
    for (const auto& [rows, offset] : pieces) {
      for (const Slice& range : rows.ranges_) {
        ranges.push_back({range.start + offset, range.stop + offset});
      }
    }
    return of_ranges(std::move(ranges));
  }
  std::vector<std::int64_t> numbers;
  for (const auto& [rows, offset] : pieces) {
    for (std::int64_t index = 0; index < rows.size(); ++index) {
      numbers.push_back(rows[index] + offset);
    }
  }
  numbers.shrink_to_fit();
  return of_list(std::move(numbers));
}

Rows Rows::of_split(const Path& cache, const SplitRef& split, std::int64_t total) {
  if (!split.list) {
    return of_ranges(split.ranges);
  }
  const Path path = split.list->in(cache);
  const auto mapping = std::make_shared<const Mapping>(File::open_regular(path));
  const Bytes bytes = mapping->bytes();
  check_header(path, bytes, kSplitMagic, *split.list);
  if (digest(bytes) != split.list->checksum) {
    fail_damaged(path, "it fails its checksum");
  }
  Rows rows;
  rows.size_ = split.samples;
  rows.list_ = {reinterpret_cast<const std::int64_t*>(bytes.data() + kHeaderBytes),
                (bytes.size() - kHeaderBytes) / 8};
  rows.list_owner_ = mapping;
  const auto& list = rows.list_;
  if (std::ssize(list) != split.samples ||
      std::ranges::adjacent_find(list, std::greater_equal()) != list.end() ||
      (!list.empty() && (list.front() < 0 || list.back() >= total))) {
    fail_damaged(path, "it does not list the split's samples in order");
  }
  return rows;
}

std::int64_t Rows::operator[](std::int64_t index) const {
  if (!list_.empty()) {
    return list_[static_cast<std::size_t>(index)];
  }
  const auto end = std::ranges::upper_bound(ends_, index);
  return ranges_[static_cast<std::size_t>(end - ends_.begin())].stop - (*end - index);
}

Rows Rows::first(std::int64_t count) const {
  Rows rows = *this;
  rows.size_ = count;
  return rows;
}

bool Rows::overlaps(Slice range) const {
  const auto indices = std::views::iota(std::int64_t{0}, size_);
  const auto first = std::ranges::partition_point(
      indices, [&](std::int64_t i) { return (*this)[i] < range.start; });
  return first != indices.end() && (*this)[*first] < range.stop;
}

}  // namespace dlcache
