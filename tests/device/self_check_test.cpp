#include "device/self_check.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.hpp"
#include "dlcache/upload_path.hpp"
#include "loader/options.hpp"
#include "support/simulation.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

constexpr Conditions kSlowest = {.uploads = Pace::stalled, .callers = Pace::stalled};

TEST(SelfCheck, EachKindOfFaultIsNamedAndNothingIsLeftBehind) {
  for (const auto& [gpu, words] : {std::pair(kGpuWithoutKernels, "no kernel image"),
                                   {kGpuWithWrongConversion, "different values"},
                                   {kGpuWithWrongCopy, "different values"},
                                   {kGpuWithOldDriver, "the driver supports CUDA 12"}}) {
    simulate(kSlowest);
    EXPECT_NE(check_gpu(gpu).value_or("").find(words), std::string::npos) << gpu;
    finish_simulated_work();
    EXPECT_EQ(simulated_tally().faults, 0) << gpu;
    EXPECT_EQ(simulated_tally().alive, 0) << gpu;
  }
}

TEST(SelfCheck, AGpuIsCheckedOnceUnlessItWasTooFull) {
  simulate({.device_limit = 100});
  EXPECT_TRUE(throws<OutOfGpuMemory>("GPU memory", [] { check_gpu(kSpareGpu); }));
  simulate(kSlowest);
  EXPECT_EQ(check_gpu(kSpareGpu), std::nullopt);
  EXPECT_EQ(simulated_tally().uploads, 1);
  EXPECT_EQ(simulated_tally().faults, 0);
  EXPECT_EQ(check_gpu(kSpareGpu), std::nullopt);
  EXPECT_EQ(simulated_tally().uploads, 1);
}

TEST(SelfCheck, AForkedChildChecksForItself) {
  simulate({});
  const pid_t child = ::fork();
  if (child == 0) {
    check_gpu(0);
    ::_exit(simulated_tally().uploads == 1 ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(UploadPath, AConfigurationThatNamesThePathIsReadBack) {
  const std::string on_host = R"({"batch_size": 3, "device": "cpu", "pin_memory": true})";
  for (const auto& reason : {std::optional<std::string>(), {"a \"quoted\" cause"}}) {
    const Json config = Json::parse(describe_upload(on_host, "cuda:1", false, reason));
    EXPECT_EQ(config.at("upload"), reason ? "torch" : "native");
    EXPECT_EQ(config.at("upload_reason"), reason ? Json(*reason) : Json());
    const LoaderOptions options = read_options(config);
    EXPECT_EQ(options.batch_size, 3);
    EXPECT_EQ(options.device, Device("cuda:1"));
    EXPECT_FALSE(options.pin_memory);
  }
}

}  // namespace
}  // namespace dlcache::test
