// The kernels' own code, run on the host, against the CPU path and plain arithmetic.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "dlcache/writer.hpp"
#include "support/elements.hpp"
#include "support/folder.hpp"
#include "support/receive.hpp"

namespace dlcache::test {
namespace {

using namespace transforms;

/// Without fused multiply-add, the CPU rounds once more than a GPU does.
bool agree(const Array& gpu, const Array& cpu) {
  const bool fuses = (hwy::SupportedTargets() & (HWY_AVX2 | HWY_NEON)) != 0;
  if (fuses || !is_floating(cpu.dtype)) {
    return same(gpu, cpu);
  }
  for (std::size_t i = 0; i < cpu.size(); ++i) {
    const double wanted = element(cpu.dtype, bytes_in(cpu), i);
    if (std::abs(element(gpu.dtype, bytes_in(gpu), i) - wanted) > (std::abs(wanted) + 1) / 128) {
      return false;
    }
  }
  return true;
}

Dataset images(const Folder& folder, DType dtype, std::int64_t channels) {
  Random random{3};
  Writer writer(folder.path(), {fields::image("image", dtype, channels)});
  for (std::int64_t i = 0; i < 3; ++i) {
    const Array image = noise(dtype, {20 + (9 * i), 41, channels}, random);
    if (dtype == DType::float32) {
      std::ranges::generate(image.values<float>(),
                            [&] { return static_cast<float>(random.uniform(-9, 9)); });
    }
    writer.add(view_of({{"image", image}}));
  }
  writer.close();
  return Dataset(folder.path());
}

std::vector<std::vector<Transform>> pipelines(std::int64_t channels) {
  Normalize normalize;
  for (std::int64_t c = 0; c < channels; ++c) {
    normalize.mean.push_back(0.41 + (0.03 * static_cast<double>(c)));
    normalize.std.push_back(0.22 + (0.01 * static_cast<double>(c)));
  }
  std::vector<std::vector<Transform>> all = {{RandomResizedCrop{{33, 37}}}, {Resize{{1, 1}}}};
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    all.push_back({RandomResizedCrop{{33, 37}}, ToDtype{dtype, true}, normalize});
    all.push_back({CenterCrop{{5}}, ToDtype{dtype}});
    all.push_back({ToDtype{dtype, true}, normalize, CenterCrop{{30}}, Resize{{17, 17}}});
  }
  return all;
}

TEST(Unpack, ImagesOfEveryDtypeAndLayoutEqualTheCpus) {
  for (const auto& [stored, channels] : {std::pair(DType::uint8, 3),
                                         {DType::uint8, 1},
                                         {DType::uint8, 6},
                                         {DType::uint16, 4},
                                         {DType::int16, 2},
                                         {DType::float32, 3}}) {
    const Folder folder;
    const Dataset data = images(folder, stored, channels);
    for (int number = 0; const auto& steps : pipelines(channels)) {
      for (const MemoryFormat format : {MemoryFormat::contiguous, MemoryFormat::channels_last}) {
        simulate({});
        LoaderOptions options{.batch_size = 3,
                              .seed = 1,
                              .transforms = steps,
                              .memory_format = format,
                              .num_workers = 0};
        const Batch expected = Loader(data, options).peek();
        options.device = "cuda:0";
        EXPECT_TRUE(
            agree(receive(Loader(data, options).peek_staged()).at("image"), expected.at("image")))
            << name_of(stored) << " x " << channels << ", pipeline " << number;
        EXPECT_EQ(simulated_tally().faults, 0);
      }
      ++number;
    }
  }
}

TEST(Unpack, ImagesCrossTheBusInTheirStoredDtype) {
  simulate({});
  const Folder folder;
  Loader loader(images(folder, DType::uint8, 3),
                {.batch_size = 3,
                 .transforms = {Resize{{100, 100}}, ToDtype{DType::float32}},
                 .num_workers = 0,
                 .device = "cuda:0"});
  EXPECT_EQ(receive(take(loader)).at("image").dtype, DType::float32);
  EXPECT_NEAR(static_cast<double>(simulated_tally().uploaded_bytes), 3 * 100 * 100 * 3, 1000);
}

TEST(Unpack, ManySmallRaggedAndEmptyFieldsTravelInOneCopy) {
  simulate({});
  const Folder folder;
  Random random{4};
  std::vector<Field> schema = {fields::boxes("boxes"), fields::text("name")};
  for (std::int64_t i = 0; i < 20; ++i) {
    schema.push_back(fields::array("a" + std::to_string(i), DType::uint8, {i * i * i}));
  }
  Writer writer(folder.path(), schema);
  for (std::int64_t row = 0; row < 3; ++row) {
    Sample sample = {{"boxes", random_boxes(row, random)}, {"name", text_array("x")}};
    for (const Field& field : std::span(schema).subspan(2)) {
      sample[field.name] = noise(field.dtype, field.shape, random);
    }
    writer.add(view_of(sample));
  }
  writer.close();
  const Dataset data(folder.path());
  Loader loader(data, {.batch_size = 3, .num_workers = 0, .device = "cuda:0"});
  const StagedBatch staged = take(loader);
  EXPECT_EQ(staged.host.size(), 2) << "only the text and its offsets stay";
  EXPECT_TRUE(same(receive(staged), Loader(data, {.batch_size = 3}).peek()));
  EXPECT_EQ(simulated_tally().uploads, 1);
  EXPECT_EQ(simulated_tally().launches, 2);
}

TEST(Unpack, ACopyFillsADestinationOfAnyAlignmentAndNoMore) {
  alignas(16) std::array<std::byte, 100> from = {};
  Random random{5};
  fill_noise(from, random);
  for (std::size_t offset = 0; offset < 17; ++offset) {
    alignas(16) std::array<std::byte, 128> to = {};
    auto expected = to;
    std::ranges::copy(from, &expected[offset]);
    const Copies job = {{{from.data(), &to[offset], from.size()}}, 1};
    for (std::size_t thread = 0; thread < 3; ++thread) {
      copy_share(job, {thread, 3, 0, 1});
    }
    EXPECT_EQ(to, expected) << offset;
  }
}

TEST(Unpack, SixteenBitFloatsRoundToTheNearestEvenValue) {
  // Every sign and exponent, with each tie and its neighbours.
  for (std::uint64_t step = 0; step < (std::uint64_t{3} << 20U); ++step) {
    const auto value =
        std::bit_cast<float>(static_cast<std::uint32_t>(((step / 3) << 12U) + (step % 3) - 1));
    Float16 half = {};
    BFloat16 brain = {};
    store(value, half);
    store(value, brain);
    for (const auto& [dtype, bits] :
         {std::pair(DType::float16, half.bits), {DType::bfloat16, brain.bits}}) {
      const double found = element(dtype, std::as_bytes(std::span(&bits, 1)), 0);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(found) : found == round_to(dtype, value)) << value;
    }
  }
}

}  // namespace
}  // namespace dlcache::test
