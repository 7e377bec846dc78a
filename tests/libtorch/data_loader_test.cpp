// This program uses no CUDA headers, like one for ROCm, so LibTorch does all uploads.
#include <ATen/Context.h>
#include <gtest/gtest.h>

#include <dlcache/torch.hpp>
#include <filesystem>
#include <numeric>
#include <random>

#include "backend.hpp"

namespace dlcache::test {
namespace {

using torch::DataLoader;

class LibTorch : public testing::Test {
 protected:
  LibTorch() {
    Writer writer(path_, {fields::image("image"), fields::text("name")});
    for (int i = 0; i < 12; ++i) {
      std::vector<std::uint8_t> pixels(std::size_t{20} * 30 * 3);
      std::iota(pixels.begin(), pixels.end(), static_cast<std::uint8_t>(i));
      writer.add({{"image", ArrayView::of(pixels, {20, 30, 3})}, {"name", ArrayView::text("x")}});
    }
    writer.close();
    take_backend_log();
  }

  ~LibTorch() override {
    at::globalContext().setDeterministicAlgorithms(false, false);
    std::filesystem::remove_all(path_);
  }

  [[nodiscard]] DataLoader make(Device device, MemoryFormat format = {}) const {
    return DataLoader(Dataset(path_), {.batch_size = 2,
                                       .seed = 1,
                                       .transforms = {transforms::RandomResizedCrop{{8}},
                                                      transforms::ToDtype{DType::bfloat16, true}},
                                       .memory_format = format,
                                       .num_workers = 2,
                                       .device = std::move(device)});
  }

  static Device only_images(const std::string& device) {
    return std::map<std::string, std::string>{{"image", device}};
  }

 private:
  std::filesystem::path path_ = std::filesystem::temp_directory_path() /
                                ("dlcache-libtorch-" + std::to_string(std::random_device()()));
};

TEST_F(LibTorch, ValuesDtypesAndStridesEqualTheCpusAndTextStaysOnTheHost) {
  for (const MemoryFormat format : {MemoryFormat::contiguous, MemoryFormat::channels_last}) {
    DataLoader loader = make("cuda:1", format);
    DataLoader reference = make("cpu", format);
    reference.start_epoch();
    for (const torch::Batch& batch : loader) {
      for (const auto& [name, expected] : reference.next().value_or(torch::Batch())) {
        const at::Tensor& found = batch.at(name);
        EXPECT_EQ(found.device().str(), name.starts_with("name") ? "cpu" : "cuda:1") << name;
        EXPECT_EQ(found.strides(), expected.strides()) << name;
        EXPECT_EQ(found.scalar_type(), expected.scalar_type()) << name;
        EXPECT_TRUE(on_host(found).equal(expected)) << name;
      }
    }
    EXPECT_EQ(reference.remaining(), 0);
  }
}

TEST_F(LibTorch, ABatchIsCopiedOnASideStreamAndHandedToTheCurrentOne) {
  DataLoader loader = make(only_images("cuda:1"));
  const c10::StreamGuard on_stream(c10::Stream(c10::Stream::UNSAFE, at::Device("cuda:1"), 3));
  loader.start_epoch();
  for (int step = 0; step < 6; ++step) {
    std::vector<std::string> expected = {"allocate on 9", "record_stream 3", "copy on 9",
                                         "3 waits for 9"};
    if (step >= 4) {
      expected.insert(expected.begin(), "host waits for 3");
    }
    loader.next();
    EXPECT_EQ(take_backend_log().calls, expected) << step;
  }
}

TEST_F(LibTorch, ALoopInsideAnotherDoesNotCutItShort) {
  DataLoader loader = make(only_images("cuda"));
  std::vector<std::int64_t> outer;
  int inner = 0;
  for (const torch::Batch& batch : loader) {
    outer.push_back(batch.at("index")[0].item<std::int64_t>());
    for ([[maybe_unused]] const torch::Batch& other : loader) {
      ++inner;
    }
  }
  EXPECT_EQ(outer, (std::vector<std::int64_t>{0, 2, 4, 6, 8, 10}));
  EXPECT_EQ(inner, 36);
}

TEST_F(LibTorch, WorkersPinMemoryOnTheLoadersGpuAndNotOnTheFirst) {
  const c10::DeviceGuard on_gpu(at::Device("cuda:1"));
  EXPECT_EQ(make("cuda").peek().at("image").device().str(), "cuda:1");
  EXPECT_EQ(take_backend_log().pinned_on, std::set{1});
}

TEST_F(LibTorch, DeterministicModeFillsNothing) {
  at::globalContext().setDeterministicAlgorithms(true, false);
  const auto pinned = at::dtype(at::kByte).pinned_memory(true);
  EXPECT_NE(*at::empty({1}, pinned).data_ptr<std::uint8_t>(), kFreshByte);
  EXPECT_EQ(*torch::detail::allocate_pinned(at::Device("cuda:0"), 1), std::byte{kFreshByte});
  EXPECT_TRUE(make("cuda").peek().at("image").is_cuda());
  EXPECT_EQ(take_backend_log().filled, 0);
}

TEST_F(LibTorch, TheConfigurationHoldsWhatWasAskedForAndThePath) {
  const std::string config = make("cuda").config();
  for (const char* member : {R"("device":"cuda:0")", R"("pin_memory":false)", R"("upload":"torch")",
                             "without CUDA's headers"}) {
    EXPECT_NE(config.find(member), std::string::npos) << member << " is not in " << config;
  }
  EXPECT_EQ(make("cpu").config().find("upload"), std::string::npos);
}

TEST_F(LibTorch, AWrongDeviceIsRefused) {
  EXPECT_THROW(static_cast<void>(make("cuda:2")), Error);
  EXPECT_THROW(static_cast<void>(make("cuda:x")), std::invalid_argument);
  const std::map<std::string, std::string> text = {{"name", "cuda"}};
  EXPECT_THROW(static_cast<void>(make(text)), std::invalid_argument);
}

}  // namespace
}  // namespace dlcache::test
