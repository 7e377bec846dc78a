// Structures are taken apart by structured bindings, so that one with a new member does not compile
// until its fingerprint covers that member too.
#include "compiler/build_fingerprints.hpp"

#include <link.h>

#include <algorithm>

#include "base/mapping.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// Lossless decompressors are left out, since all their versions give the same.
constexpr std::array kLibraries = {"libjpeg", "libpng",  "libwebp", "libtiff",  "libgif",
                                   "libLerc", "libexif", "libzstd", "libopencv"};

std::string digest_file(const Path& file) {
  return digest(Mapping(File::open_regular(file)).bytes());
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> files;
  const auto note = [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(note, &files);
  return files;
}

}  // namespace

Fingerprint fingerprint_software() {
  // OpenCV's filters may round otherwise with these instructions.
  Fingerprinter all;
  all.add(cv::checkHardwareSupport(CV_CPU_AVX2), digest_file("/proc/self/exe"));
  for (const Path file : loaded_libraries()) {
    const auto names = [&](const char* name) { return file.filename().native().starts_with(name); };
    if (std::ranges::any_of(kLibraries, names)) {
      all.add(digest_file(file));
    }
  }
  return all.value();
}

Fingerprint fingerprint_pixel_options(const BuildOptions& options) {
  BuildOptions of_pixels = options;
  of_pixels.source = {};
  of_pixels.on_error = OnError::fail;
  return fingerprint(dump_json(record_options(of_pixels)));
}

Fingerprint fingerprint_fields(const SourceFields& source_fields) {
  Fingerprinter all;
  all.add(source_fields.mask_colors, source_fields.mask_threshold, source_fields.mask_white);
  for (const auto& [field, from] : source_fields.all()) {
    all.add(dump_json(field_to_json(field)), from);
  }
  for (const Field& field : source_fields.paired) {
    all.add(dump_json(field_to_json(field)));
  }
  all.add(source_fields.has_original_size, source_fields.record_classes);
  for (const auto& [field, is_open, is_light, may_be_coordinates, box_format] :
       source_fields.records) {
    all.add(dump_json(field_to_json(field)), is_open, is_light, may_be_coordinates,
            box_format ? name_of(*box_format) : "");
  }
  return all.value();
}

Fingerprint fingerprint_build(const Path& source, const SourceSummary& summary,
                              const BuildOptions& options) {
  const auto& [format, source_options, description, image_folders, source_fields, name_lists,
               number_lists, items, access, classes, splits, notices] = summary;
  BuildOptions effective = options;
  effective.source = source_options;
  return fingerprint(source_to_record(source, options).native(),
                     dump_json(record_options(effective)), name_lists, number_lists, items, classes,
                     splits, notices, fingerprint_fields(source_fields));
}

Fingerprint fingerprint_item(std::int64_t position, const SourceItem& item) {
  const auto& [file, mask_file, paired_files, container, key, splits, problem, remedies, label,
               image_id, video, declared_size, annotations, values, records, record] = item;
  return fingerprint(position, key, splits, label, image_id, video, declared_size,
                     static_cast<bool>(annotations), values);
}

Fingerprint fingerprint_labels(const Annotations& labels) {
  const auto& [place, range_checked, instances, unique_keypoints, changes] = labels;
  Fingerprinter all;
  all.add(unique_keypoints, changes, instances.size());
  for (const auto& [origin, category, tag, box, keypoints, rings] : instances) {
    all.add(category, tag, box, keypoints, rings);
  }
  return all.value();
}

}  // namespace dlcache
