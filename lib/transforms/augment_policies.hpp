// The policies that AutoAugment's authors found by search (Cubuk et al., 2019).
#pragma once

#include <array>

#include "dlcache/transforms/policies.hpp"

namespace dlcache {

struct PolicyStep {
  transforms::AugmentOp op = transforms::AugmentOp::identity;
  double p = 0;
  /// timm reads it out of 10, and torchvision out of 9.
  int magnitude = 0;
};

/// A sample gets one of these pairs.
using Policy = std::array<std::array<PolicyStep, 2>, 25>;

const Policy& learned_policy(transforms::AutoAugmentPolicy dataset);

/// Returns the ImageNet policy that EfficientNet was trained with, which timm calls "v0".
const Policy& efficientnet_policy();

}  // namespace dlcache
