// An input is eight bytes that give a chunk's form and a region of it, and then the chunk as the
// packed codec stores it. Its last block size is made to agree with its length.
#include <cstring>

#include "codec/codec.hpp"
#include "fuzz/fuzzer.hpp"
#include "store/grid.hpp"
#include "support/textures.hpp"

namespace dlcache::fuzz {
namespace {

constexpr std::size_t kFormBytes = 8;

struct Form {
  DType dtype;
  Shape shape;
  Box region;

  explicit Form(std::string_view input) {
    const auto at = [&](std::size_t i) -> std::int64_t {
      return static_cast<std::uint8_t>(input[i]);
    };
    dtype = at(0) % 2 == 0 ? DType::uint8 : DType::uint16;
    shape = {1 + (at(1) % 40), 1 + (at(2) % 100), 1 + (at(3) % 6)};
    region = whole(Extents(shape));
    for (const std::size_t axis : {0U, 1U}) {
      const std::int64_t start = at(4 + axis) % shape[axis];
      region[axis] = {start, start + 1 + (at(6 + axis) % (shape[axis] - start))};
    }
  }

  [[nodiscard]] ChunkLayout layout() const { return {Kind::image, dtype, shape}; }
};

/// Without this, nearly every change would be refused before it reached a block.
void fit_last_size(const Form& form, std::vector<std::byte>& stored) {
  const auto blocks = static_cast<std::size_t>(divide_up(form.shape[0], 16) *
                                               divide_up(form.shape[1], 32) * form.shape[2]);
  if (stored.size() < 2 * blocks) {
    return;
  }
  std::vector<std::uint16_t> sizes(blocks);
  std::memcpy(sizes.data(), stored.data(), 2 * blocks);
  std::size_t left = stored.size() - (2 * blocks);
  for (const std::uint16_t size : std::span(sizes).first(blocks - 1)) {
    left -= size;
  }
  sizes.back() = static_cast<std::uint16_t>(left);
  std::memcpy(stored.data(), sizes.data(), 2 * blocks);
}

}  // namespace

std::vector<std::string> seeds() {
  Random random{0};
  std::vector<std::string> all(24, std::string(kFormBytes, 0));
  for (std::string& input : all) {
    test::fill_noise(std::as_writable_bytes(std::span(input)), random);
    const Form form(input);
    std::vector<std::byte> stored;
    type_of(Codec::packed)
        .encode(form.layout(), test::bytes_in(test::texture(form.dtype, form.shape, random)),
                stored);
    input += text_of(stored);
  }
  return all;
}

bool accepts(std::string_view input) {
  if (input.size() < kFormBytes) {
    return false;
  }
  const CodecType codec = type_of(Codec::packed);
  const Form form(input);
  const Bytes given = bytes_of(input.substr(kFormBytes));
  std::vector<std::byte> stored(given.begin(), given.end());
  fit_last_size(form, stored);

  const Box all = whole(Extents(form.shape));
  const std::size_t element = size_of(form.dtype);
  std::vector<std::byte> part(byte_size(form.dtype, shape_of(form.region)));
  const bool part_decodes =
      codec.decode_region(form.layout(), stored,
                          decode_region_of(all, form.region, part.data(), element,
                                           std::ssize(part) / form.region[0].size()));
  std::vector<std::byte> pixels(byte_size(form.dtype, form.shape));
  if (!codec.decode(form.layout(), stored, pixels)) {
    return false;
  }
  std::vector<std::byte> expected(part.size());
  copy_overlap(pixels.data(), all, expected.data(), form.region, element);
  expect(part_decodes && part == expected, "a region has the pixels of the whole");

  std::vector<std::byte> again;
  codec.encode(form.layout(), pixels, again);
  std::vector<std::byte> restored(pixels.size());
  expect(again.size() <= pixels.size(), "packing never makes a chunk larger");
  expect(codec.decode(form.layout(), again, restored) && restored == pixels,
         "packing loses nothing");
  return true;
}

}  // namespace dlcache::fuzz
