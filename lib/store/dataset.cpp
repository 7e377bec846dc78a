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

Array make_array_for(DType dtype, const Box& box) {
  const Extents shape = shape_of(box);
  return make_array(dtype, Shape(shape.begin(), shape.end()));
}

/// A whole value of a view, with a clip's frames stacked.
Array read_through_lens(const Selection& view, std::int64_t index, std::size_t field) {
  const std::vector<Array> frames = view.readers[field](view.number(index));
  if (!view.lens->frames) {
    return frames[0];
  }
  Shape shape = frames[0].shape;
  const std::size_t bytes = byte_size(frames[0].dtype, shape);
  shape.insert(shape.begin(), std::ssize(frames));
  Array clip = make_array(frames[0].dtype, std::move(shape));
  for (std::byte* out = clip.data.get(); const Array& frame : frames) {
    if (frame.shape != frames[0].shape) {
      fail("the frames of {} differ in the shape of field {}. Read them from the dataset beneath",
           view.describe(index), quote(view.fields()[field].name));
    }
    out = std::copy_n(frame.data.get(), bytes, out);
  }
  return clip;
}

}  // namespace

Dataset::Dataset(const std::filesystem::path& path, const DatasetOptions& options)
    : Dataset(Selection::open(path, read_manifest_text(path), options)) {}

Dataset::Dataset(std::shared_ptr<const Selection> selection) : selection_(std::move(selection)) {}

std::int64_t Dataset::size() const { return selection_->rows.size(); }

const std::vector<Field>& Dataset::fields() const { return selection_->fields(); }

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
  if (selection_->lens) {
    const Array value = read_through_lens(*selection_, index, column);
    const Box box = limit(Extents(value.shape), region);
    Array part = make_array_for(value.dtype, box);
    copy_overlap(value.data.get(), whole(Extents(value.shape)), part.data.get(), box,
                 size_of(value.dtype));
    return part;
  }
  return selection_->for_sample(index, [&] {
    Reads reads;
    const StoredValue value = selection_->cache->value(selection_->find(index), column, &reads);
    const Box box = limit(value.shape(), region);
    Array array = make_array_for(fields()[column].dtype, box);
    value.read_ahead(box);
    reads.run_all(allocate);
    value.read(box, array.data.get());
    return array;
  });
}

Shape Dataset::shape(std::int64_t index, std::string_view field) const {
  if (selection_->lens) {
    return read(index, field).shape;
  }
  const StoredValue value = selection_->for_sample(index, [&] {
    return selection_->cache->value(selection_->find(index), find_field(fields(), field));
  });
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
  const auto& lens = selection_->lens;
  if (lens && lens->frames) {
    shape.insert(shape.begin(), *lens->frames);
  }
  const Box box = whole(Extents(shape));
  const std::size_t bytes = byte_size(spec.dtype, shape);
  shape.insert(shape.begin(), size());
  Array array = make_array(spec.dtype, std::move(shape));
  std::byte* out = array.data.get();
  for (std::int64_t index = 0; index < size(); ++index, out += bytes) {
    if (lens) {
      std::copy_n(read_through_lens(*selection_, index, column).data.get(), bytes, out);
    } else {
      selection_->for_sample(
          index, [&] { selection_->cache->value(selection_->find(index), column).read(box, out); });
    }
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
