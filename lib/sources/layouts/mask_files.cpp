#include "sources/layouts/mask_files.hpp"

#include "decode/mask.hpp"
#include "sources/layouts/mask_colors.hpp"

namespace dlcache {

void expect_masks(const SourceOptions& options, SourceSummary& facts) {
  if (options.mask_colors) {
    read_mask_colors(*options.mask_colors, facts);
  }
  facts.kinds.mask = facts.classes.size() > 256 ? DType::uint16 : DType::uint8;
}

void fit_mask_dtype(const Path& mask, SourceSummary& facts) {
  DType own = DType::uint8;
  try {
    own = dtype_of_mask(mask);
  } catch (const Error&) {
    return;
  }
  const DType others = facts.kinds.mask.value_or(DType::uint8);
  if (own != others && own != DType::uint8) {
    facts.kinds.mask = others == DType::uint8 ? own : DType::int32;
  }
}

}  // namespace dlcache
