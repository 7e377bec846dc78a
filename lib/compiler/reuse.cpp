#include "compiler/reuse.hpp"

#include <bit>
#include <cstring>

#include "store/damage.hpp"
#include "store/shard_file.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxOpenFiles = 16;

struct PackedFacts {
  std::array<int, 2> size;
  std::array<int, 2> original_size;
  Slice rows;
  std::int64_t held_limit;
  std::uint64_t nodata;
  int channels;
  std::uint8_t orientation;
  DType dtype;
  bool has_nodata;
  bool wants_tiles;
};
static_assert(std::has_unique_object_representations_v<PackedFacts>);

Fingerprint fingerprint_coding(const Fingerprint& pixel_options, const MaskCoding& coding) {
  // A new member of MaskCoding stops this from compiling, until it is covered too.
  const auto& [dtype, colors, threshold, white] = coding;
  return fingerprint(pixel_options, dtype, *colors, threshold, white);
}

}  // namespace

ImageFacts unpack_facts(Bytes bytes) {
  PackedFacts packed = {};
  std::memcpy(&packed, bytes.data(), sizeof(packed));
  const PreparedImage prepared = {
      {},
      {packed.size[0], packed.size[1]},
      packed.channels,
      packed.rows,
      {packed.original_size[0], packed.original_size[1]},
      packed.orientation,
      packed.has_nodata ? std::optional(std::bit_cast<double>(packed.nodata)) : std::nullopt,
      packed.wants_tiles,
      packed.held_limit,
  };
  return {prepared, packed.dtype};
}

std::string pack_facts(const ImageFacts& facts) {
  // A new member of PreparedImage stops this from compiling, until it is packed too.
  const auto& [pixels, size, channels, rows, original_size, orientation, nodata, wants_tiles,
               held_limit] = facts.prepared;
  const PackedFacts packed = {
      {size.width, size.height},
      {original_size.width, original_size.height},
      rows,
      held_limit,
      std::bit_cast<std::uint64_t>(nodata.value_or(0)),
      channels,
      static_cast<std::uint8_t>(orientation),
      facts.dtype,
      nodata.has_value(),
      wants_tiles,
  };
  return std::string(text_of(std::as_bytes(std::span(&packed, 1))));
}

struct Reuse::OpenFile {
  const KnownFile* known = nullptr;
  std::vector<Field> fields;
  GroupCache groups;
  /// Unset if its index is damaged.
  std::optional<ShardFile> shard;
};

Reuse::Reuse(const Ledger& ledger, const SourceFields& source_fields, Stamps stamps)
    : ledger_(&ledger),
      stamps_(stamps),
      mask_dtype_(source_fields.mask_coding().dtype),
      mask_options_(fingerprint_coding(ledger.pixel_options(), source_fields.mask_coding())),
      record_recipe_(fingerprint(ledger.pixel_options(), fingerprint_fields(source_fields))) {}

Fingerprint Reuse::content_of(const Stamp& stamp) const {
  return stamps_ == Stamps::trusted ? ledger_->content_of(stamp.value) : Fingerprint();
}

Origin Reuse::identify(const SourceFile& file, std::shared_ptr<const ByteReader>& opened,
                       const Heartbeat& heartbeat) const {
  const Stamp stamp = stamps_ == Stamps::trusted ? file.stamp() : Stamp();
  if (const Fingerprint content = content_of(stamp); content != Fingerprint()) {
    return {stamp, content, {}};
  }
  const auto in = file.open();
  opened = in->as_file() == nullptr ? in : nullptr;
  return Origin::read(file, *in, heartbeat);
}

std::shared_ptr<const Reuse::OpenFile> Reuse::open(const KnownFile& file,
                                                   std::span<const Field> fields) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(open_, &file, &OpenFile::known); found != open_.end()) {
    open_.splice(open_.begin(), open_, found);
    return open_.front();
  }
  const auto opened = std::make_shared<OpenFile>();
  opened->known = &file;
  opened->fields.assign(fields.begin(), fields.end());
  try {
    opened->shard.emplace(file.cache, file.ref, file.rows, opened->fields, false, opened->groups);
  } catch (const Error&) {
    if (file.trusted) {
      throw DamagedShard(*file.path, "its index cannot be read");
    }
  }
  open_.push_front(opened);
  open_.resize(std::min(open_.size(), kMaxOpenFiles));
  return opened;
}

std::optional<StoredField> Reuse::fetch_field(const KnownValue& known,
                                              std::span<const Field> fields, std::size_t number,
                                              bool was_streamed) const {
  const auto file = open(*known.file, fields);
  if (!file->shard) {
    return std::nullopt;
  }
  const Field& field = fields[number];
  try {
    const StoredValue value = file->shard->column(number)->value(known.row);
    StoredField stored{value.shape(), std::nullopt, {}};
    if (!is_raster(field) && !was_streamed) {
      stored.elements.resize(byte_size(field.dtype, value.shape()));
      value.read(whole(value.shape()), reinterpret_cast<std::byte*>(stored.elements.data()));
      return stored;
    }
    ChunkReader reader;
    for (const Chunk& chunk : known.file->trusted ? std::span<const Chunk>() : value.chunks()) {
      reader.read(*known.file->path, chunk);
    }
    stored.chunks.emplace(known.file->path, value.grid(), value.chunks(), was_streamed);
    return stored;
  } catch (const Error&) {
    if (known.file->trusted) {
      throw DamagedShard(*known.file->path, "one of its values cannot be read");
    }
    return std::nullopt;
  }
}

std::optional<EncodedValue> Reuse::fetch(const KnownValue& known, Field field,
                                         const PreparedImage& image) const {
  field.codec = Codec::zstd;  // Nothing is decoded, and this one allows any size of chunk.
  auto stored = fetch_field(known, {&field, 1}, 0, image.is_scene());
  return stored ? std::move(stored->chunks) : std::nullopt;
}

void Reuse::load_image(SampleBuilder& builder, const Heartbeat& heartbeat) const {
  CompiledImage& image = builder.image();
  const SourceFile file = image.item.image();
  std::shared_ptr<const ByteReader> opened;
  Origin& origin = image.origin = identify(file, opened, heartbeat);
  origin.product = fingerprint(ledger_->pixel_options(), origin.content);
  for (const KnownValue& known : ledger_->find(origin)) {
    const ImageFacts facts = unpack_facts(known.facts);
    const Field field = fields::image("image", facts.dtype, facts.prepared.channels);
    if (auto value = fetch(known, field, facts.prepared)) {
      origin.reused = true;
      builder.take_image(std::move(*value), facts);
      return;
    }
  }
  builder.decode_image(opened);
  if (!image.prepared.is_scene() && !opened) {
    origin.check_unchanged(file, heartbeat);
  }
}

void Reuse::load_mask(SampleBuilder& builder, const Heartbeat& heartbeat) const {
  CompiledImage& image = builder.image();
  const SourceFile file = image.item.mask();
  std::shared_ptr<const ByteReader> opened;
  Origin& origin = image.mask_origin = identify(file, opened, heartbeat);
  origin.product = fingerprint(mask_options_, origin.content, pack_facts(builder.facts()));
  for (const KnownValue& known : ledger_->find(origin)) {
    if (auto value = fetch(known, fields::mask("mask", mask_dtype_), image.prepared)) {
      origin.reused = true;
      image.mask_values.resize(known.facts.size() / sizeof(int));
      std::ranges::copy(known.facts, reinterpret_cast<std::byte*>(image.mask_values.data()));
      builder.take_mask(std::move(*value));
      return;
    }
  }
  builder.decode_mask(opened);
  if (!image.prepared.is_scene() && !opened) {
    origin.check_unchanged(file, heartbeat);
  }
}

void Reuse::load_paired(SampleBuilder& builder, const Heartbeat& heartbeat) const {
  CompiledImage& image = builder.image();
  const Field& declared = builder.source_fields().paired[image.paired.size()];
  const SourceFile file = image.item.paired(image.paired.size());
  std::shared_ptr<const ByteReader> opened;
  Origin origin = identify(file, opened, heartbeat);
  origin.product = fingerprint(ledger_->pixel_options(), declared.name, origin.content,
                               pack_facts(builder.facts()));
  for (const KnownValue& known : ledger_->find(origin)) {
    const ImageFacts facts = unpack_facts(known.facts);
    if (auto value = fetch(known, paired_field(declared, facts), image.prepared)) {
      origin.reused = true;
      builder.take_paired(std::move(*value), facts);
      image.paired.back().origin = origin;
      return;
    }
  }
  builder.decode_paired(opened);
  image.paired.back().origin = origin;
  if (!image.prepared.is_scene() && !opened) {
    origin.check_unchanged(file, heartbeat);
  }
}

std::optional<ImageFacts> Reuse::facts_of(const Stamp& stamp) const {
  const Fingerprint content = ledger_->content_of(stamp.value);
  const auto known =
      ledger_->find({stamp, content, fingerprint(ledger_->pixel_options(), content)});
  return known.empty() ? std::nullopt : std::optional(unpack_facts(known[0].facts));
}

}  // namespace dlcache
