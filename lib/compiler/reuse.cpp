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

}  // namespace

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
  Field field;
  GroupCache groups;
  /// Unset if its index is damaged.
  std::optional<ShardFile> shard;
};

Reuse::Reuse(const Ledger& ledger, const SourceFields& source_fields, Stamps stamps)
    : ledger_(&ledger),
      stamps_(stamps),
      mask_dtype_(source_fields.mask_coding().dtype),
      mask_options_(fingerprint_coding(ledger.pixel_options(), source_fields.mask_coding())) {}

Origin Reuse::identify(const SourceFile& file, const Heartbeat& heartbeat) const {
  if (stamps_ == Stamps::doubted) {
    return Origin::read(file, heartbeat);
  }
  const Stamp stamp = file.stamp();
  const Fingerprint content = ledger_->content_of(stamp.value);
  return content == Fingerprint() ? Origin::read(file, heartbeat) : Origin{stamp, content, {}};
}

std::shared_ptr<const Reuse::OpenFile> Reuse::open(const KnownFile& file,
                                                   const Field& field) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(open_, &file, &OpenFile::known); found != open_.end()) {
    open_.splice(open_.begin(), open_, found);
    return open_.front();
  }
  const auto opened = std::make_shared<OpenFile>();
  opened->known = &file;
  opened->field = field;
  opened->field.codec = Codec::zstd;  // Nothing is decoded, and this one allows any size of chunk.
  try {
    opened->shard.emplace(file.cache, file.ref, file.rows, std::span(&opened->field, 1), false,
                          opened->groups);
  } catch (const Error&) {
    if (file.trusted) {
      throw DamagedShard(*file.path, "its index cannot be read");
    }
  }
  open_.push_front(opened);
  open_.resize(std::min(open_.size(), kMaxOpenFiles));
  return opened;
}

std::optional<EncodedValue> Reuse::fetch(const KnownValue& known, const Field& field,
                                         const PreparedImage& image) const {
  const auto file = open(*known.file, field);
  if (!file->shard) {
    return std::nullopt;
  }
  const StoredValue value = file->shard->column(0)->value(known.row);
  if (!known.file->trusted) {
    try {
      ChunkReader reader;
      for (const Chunk& chunk : value.chunks()) {
        reader.read(*known.file->path, chunk);
      }
    } catch (const DamagedShard&) {
      return std::nullopt;
    }
  }
  return EncodedValue(known.file->path, value.grid(), value.chunks(), image.is_scene());
}

void Reuse::load_image(SampleBuilder& builder, const Heartbeat& heartbeat) const {
  CompiledImage& image = builder.image();
  const SourceFile file = image.item.image();
  Origin& origin = image.origin = identify(file, heartbeat);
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
  builder.decode_image();
  if (!image.prepared.is_scene()) {
    origin.check_unchanged(file, heartbeat);
  }
}

void Reuse::load_mask(SampleBuilder& builder, const Heartbeat& heartbeat) const {
  CompiledImage& image = builder.image();
  const SourceFile file = image.item.mask();
  Origin& origin = image.mask_origin = identify(file, heartbeat);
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
  builder.decode_mask();
  if (!image.prepared.is_scene()) {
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
