#include "store/renumbering.hpp"

#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/per_thread.hpp"
#include "store/column.hpp"

namespace dlcache {

Renumbering::Renumbering(Field field, std::vector<std::int64_t> numbers, std::int64_t classes)
    : field_(std::move(field)),
      numbers_(std::move(numbers)),
      classes_(classes),
      columns_(std::array{classes}) {}

Renumbering Renumbering::then(const Renumbering& next) const {
  std::vector<std::int64_t> numbers = numbers_;
  for (std::int64_t& number : numbers) {
    number = next.numbers_.at(static_cast<std::size_t>(number));
  }
  return {field_, std::move(numbers), next.classes_};
}

Box Renumbering::stored_region(const Box& region) const {
  return field_.kind == Kind::target ? whole(Extents(std::array{std::ssize(numbers_)})) : region;
}

template <typename T>
void Renumbering::renumber(std::byte* values, std::size_t bytes) const {
  const std::span numbers = numbers_;
  for (T& value : std::span(reinterpret_cast<T*>(values), bytes / sizeof(T))) {
    if (const auto own = static_cast<std::size_t>(value); own < numbers.size()) {
      value = static_cast<T>(numbers[own]);
    } else if (std::cmp_less(own, classes_)) {
      fail(
          "field {} has the value {}, but its dataset has only {}. After concat, that value would "
          "be mistaken for one of the {} combined classes. Add a class name for it, or store a "
          "higher value such as 255",
          quote(field_.name), own, counted(numbers.size(), "class", "classes"), classes_);
    }
  }
}

void Renumbering::read_columns(const StoredValue& stored, Slice columns, float* out) const {
  auto& own = per_thread<std::vector<float>, struct StoredColumns>();
  own.resize(numbers_.size());
  stored.read(whole(stored.shape()), reinterpret_cast<std::byte*>(own.data()));
  const bool is_unlabelled = std::ranges::all_of(own, [](float x) { return std::isnan(x); });
  std::fill_n(out, columns.size(), is_unlabelled ? NAN : 0.0F);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (columns.start <= numbers_[i] && numbers_[i] < columns.stop) {
      out[numbers_[i] - columns.start] = own[i];
    }
  }
}

void Renumbering::read(const StoredValue& stored, const Box& region, std::byte* out) const {
  if (field_.kind == Kind::target) {
    read_columns(stored, region[0], reinterpret_cast<float*>(out));
    return;
  }
  stored.read(region, out);
  const std::size_t bytes = byte_size(field_.dtype, shape_of(region));
  switch (field_.dtype) {
    case DType::uint8:
      renumber<std::uint8_t>(out, bytes);
      return;
    case DType::uint16:
      renumber<std::uint16_t>(out, bytes);
      return;
    case DType::int16:
      renumber<std::int16_t>(out, bytes);
      return;
    case DType::int32:
      renumber<std::int32_t>(out, bytes);
      return;
    default:
      renumber<std::int64_t>(out, bytes);
  }
}

}  // namespace dlcache
