#include "sources/layouts/mask_files.hpp"

#include "decode/mask.hpp"
#include "sources/layouts/mask_colors.hpp"
#include "sources/skipping.hpp"

namespace dlcache {

void expect_masks(const SourceOptions& options, SourceSummary& summary) {
  if (options.mask_colors) {
    read_mask_colors(*options.mask_colors, summary);
  }
  summary.kinds.mask = summary.classes.size() > 256 ? DType::uint16 : DType::uint8;
}

void fit_mask_dtype(const Path& mask, SourceSummary& summary) {
  DType own = DType::uint8;
  try {
    own = dtype_of_mask(mask);
  } catch (const Error& error) {
    check_storage(error);
    return;
  }
  const DType others = summary.kinds.mask.value_or(DType::uint8);
  if (own != others && own != DType::uint8) {
    summary.kinds.mask = others == DType::uint8 ? own : DType::int32;
  }
}

}  // namespace dlcache
