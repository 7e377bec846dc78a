#include "dlcache/dataset.hpp"

#include "dataset/view_reader.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

Box limit(const Extents& shape, std::span<const Slice> region) {
  Box box = whole(shape);
  if (region.size() > shape.size()) {
    reject("the region has {}, but the value has only {}", counted(region.size(), "axis", "axes"),
           shape.size());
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

Array make_array_for(DType dtype, const Box& box) {
  const Extents shape = shape_of(box);
  return make_array(dtype, Shape(shape.begin(), shape.end()));
}

}  // namespace

Dataset::Dataset(const std::filesystem::path& path, const DatasetOptions& options)
    : Dataset(DatasetImpl::open(path, read_manifest_text(path), options)) {}

Dataset::Dataset(std::shared_ptr<const DatasetImpl> impl) : impl_(std::move(impl)) {}

std::int64_t Dataset::size() const { return impl_->rows.size(); }

const std::vector<Field>& Dataset::fields() const { return impl_->fields(); }

const std::vector<std::string>& Dataset::classes() const {
  return impl_->cache->manifest().classes;
}

std::vector<std::string> Dataset::splits() const {
  std::vector<std::string> names;
  for (const auto& [name, split] : impl_->cache->manifest().splits) {
    names.push_back(name);
  }
  return names;
}

std::string Dataset::metadata() const { return dump_json(impl_->cache->manifest().metadata); }

std::string Dataset::key(std::int64_t index) const { return impl_->cache->key(impl_->find(index)); }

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
  if (impl_->mapping) {
    const Array value = ViewReader(impl_, field).read(index);
    const Box box = limit(Extents(value.shape), region);
    Array part = make_array_for(value.dtype, box);
    copy_overlap(value.data.get(), whole(Extents(value.shape)), part.data.get(), box,
                 size_of(value.dtype));
    return part;
  }
  return impl_->for_sample(index, [&] {
    Reads reads;
    const StoredValue value = impl_->cache->value(impl_->find(index), column, &reads);
    const Box box = limit(value.shape(), region);
    Array array = make_array_for(fields()[column].dtype, box);
    value.read_ahead(box);
    reads.run_all(allocate);
    value.read(box, array.data.get());
    return array;
  });
}

Shape Dataset::shape(std::int64_t index, std::string_view field) const {
  if (impl_->mapping) {
    return read(index, field).shape;
  }
  const StoredValue value = impl_->for_sample(
      index, [&] { return impl_->cache->value(impl_->find(index), find_field(fields(), field)); });
  return {value.shape().begin(), value.shape().end()};
}

Array Dataset::column(std::string_view field) const {
  const std::size_t column = find_field(fields(), field);
  const Field& spec = fields()[column];
  if (is_ragged(spec)) {
    reject(
        "field {} has the ragged shape {}, so its values cannot be stacked. Read them one at a "
        "time",
        quote(field), describe_shape(spec.shape));
  }
  Shape shape = spec.shape;
  const auto& mapping = impl_->mapping;
  if (mapping && mapping->frames) {
    shape.insert(shape.begin(), *mapping->frames);
  }
  const Box box = whole(Extents(shape));
  const std::size_t bytes = byte_size(spec.dtype, shape);
  shape.insert(shape.begin(), size());
  Array array = make_array(spec.dtype, std::move(shape));
  const auto reader = mapping ? std::make_unique<ViewReader>(impl_, field) : nullptr;
  std::byte* out = array.data.get();
  for (std::int64_t index = 0; index < size(); ++index, out += bytes) {
    if (reader) {
      std::copy_n(reader->read(index).data.get(), bytes, out);
    } else {
      impl_->for_sample(index,
                        [&] { impl_->cache->value(impl_->find(index), column).read(box, out); });
    }
  }
  return array;
}

Dataset Dataset::subset(std::span<const std::int64_t> rows) const {
  std::vector<std::int64_t> numbers;
  numbers.reserve(rows.size());
  for (const std::int64_t index : rows) {
    numbers.push_back(impl_->number(index));
  }
  return impl_->with_rows(std::move(numbers));
}

}  // namespace dlcache
