// Images that each have a depth map or a target image, and perhaps a mask as well.
#include "base/errors.hpp"
#include "sources/layouts/layout.hpp"
#include "sources/layouts/masks/mask_reader.hpp"

namespace dlcache {
namespace {

/// Only the user can say which of two images is the input, and what the other one means.
std::vector<Path> find_no_pairs(const Request& /*request*/) { return {}; }

void read_pairs(const Request& request, Listing& listing) {
  const SourceOptions& options = request.options;
  if (!options.depth && !options.targets) {
    reject("--format pairs needs --depth or --targets");
  }
  if (!options.masks && (options.mask_colors || options.mask_threshold)) {
    reject(
        "--mask-colors and --mask-threshold apply only to masks. Pass their location with --masks");
  }
  auto* read = read_paired_images;
  for (const PairedRole& role : kPairedRoles) {
    if (!(options.*role.member)) {
      continue;
    }
    std::exchange(read, add_paired_files)(request, role, listing);
    if (!role.is_mask()) {
      listing.summary().fields.paired.push_back(
          role.member == kDepthRole.member ? fields::dense("depth") : fields::image("target"));
    }
  }
}

}  // namespace

Layout pairs_layout() {
  return {.find = find_no_pairs,
          .read = read_pairs,
          .sign = "a depth map or a target for each image",
          .options = {"--images", "--splits", "--depth", "--targets", "--masks", "--mask-colors",
                      "--mask-threshold"},
          .if_not_found = Layout::IfNotFound::read,
          .needs_folder = true};
}

}  // namespace dlcache
