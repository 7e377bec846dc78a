#include "dlcache/dataset.hpp"

#include "store/schema.hpp"
#include "store/selection.hpp"

namespace dlcache {
namespace {

Box limit(const Extents& shape, std::span<const Slice> region) {
  Box box = whole(shape);
  if (region.size() > shape.size()) {
    reject("the region has {} axes, and the value only {}", region.size(), shape.size());
  }
  for (std::size_t axis = 0; axis < region.size(); ++axis) {
    box[axis] = region[axis];
    if (box[axis].start < 0 || box[axis].start > box[axis].stop || box[axis].stop > shape[axis]) {
      reject("the region {}:{} does not lie within axis {} of the shape {}", box[axis].start,
             box[axis].stop, axis, describe_shape(shape));
    }
  }
  return box;
}

}  // namespace

Dataset::Dataset(const std::filesystem::path& path, const DatasetOptions& options)
    : Dataset(Selection::open(path, read_manifest_text(path), options)) {}

Dataset::Dataset(std::shared_ptr<const Selection> selection) : selection_(std::move(selection)) {}

std::int64_t Dataset::size() const { return selection_->rows.size(); }

const std::vector<Field>& Dataset::fields() const { return selection_->cache->manifest().fields; }

const std::vector<std::string>& Dataset::classes() const {
  return selection_->cache->manifest().classes;
}

std::vector<std::string> Dataset::splits() const {
  std::vector<std::string> names;
  for (const auto& [name, split] : selection_->cache->manifest().splits) {
    names.push_back(name);
  }
  return names;
}

std::string Dataset::metadata() const { return dump_json(selection_->cache->manifest().metadata); }

std::string Dataset::key(std::int64_t index) const {
  return selection_->cache->key(selection_->find(index));
}

Sample Dataset::operator[](std::int64_t index) const {
  Sample sample;
  for (const Field& field : fields()) {
    sample.emplace(field.name, read(index, field.name));
  }
  return sample;
}

Array Dataset::read(std::int64_t index, std::string_view field,
                    std::span<const Slice> region) const {
  const std::size_t column = find_field(fields(), field);
  return selection_->for_sample(index, [&] {
    Reads reads;
    const StoredValue value = selection_->cache->value(selection_->find(index), column, &reads);
    const Box box = limit(value.shape(), region);
    const Extents shape = shape_of(box);
    Array array = make_array(fields()[column].dtype, Shape(shape.begin(), shape.end()));
    value.read_ahead(box);
    reads.run_all(allocate);
    value.read(box, array.data.get());
    return array;
  });
}

Shape Dataset::shape(std::int64_t index, std::string_view field) const {
  const StoredValue value =
      selection_->cache->value(selection_->find(index), find_field(fields(), field));
  return {value.shape().begin(), value.shape().end()};
}

Array Dataset::column(std::string_view field) const {
  const std::size_t column = find_field(fields(), field);
  const Field& spec = fields()[column];
  if (is_ragged(spec)) {
    reject(
        "field {} has the ragged shape {}, so its values cannot be stacked. Read them one by one",
        quote(field), describe_shape(spec.shape));
  }
  Shape shape = spec.shape;
  shape.insert(shape.begin(), size());
  Array array = make_array(spec.dtype, std::move(shape));
  const Box box = whole(Extents(spec.shape));
  const std::size_t bytes = byte_size(spec.dtype, spec.shape);
  std::byte* out = array.data.get();
  for (std::int64_t index = 0; index < size(); ++index, out += bytes) {
    selection_->cache->value(selection_->find(index), column).read(box, out);
  }
  return array;
}

Dataset Dataset::subset(std::span<const std::int64_t> rows) const {
  std::vector<std::int64_t> numbers;
  numbers.reserve(rows.size());
  for (const std::int64_t index : rows) {
    numbers.push_back(selection_->number(index));
  }
  return selection_->with_rows(std::move(numbers));
}

}  // namespace dlcache
