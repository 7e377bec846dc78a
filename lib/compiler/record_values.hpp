// Converts a record's values to those that are stored: pictures are decoded and resized, and masks
// and coordinates follow them. Every failure throws Error, without naming the record.
#pragma once

#include "compiler/sample_builder.hpp"

namespace dlcache {

/// The result's pixels may refer to the value's bytes. A value in rows gets none.
ImageFacts prepare_record_image(const RecordField& declared, RecordValue& value,
                                const PixelOptions& options, const SampleBuilder::Reserve& reserve);

/// Returns the mask's values at the stored size of `image`, which is null for a record without one.
cv::Mat prepare_record_mask(const Field& field, RecordValue& value, const PreparedImage* image,
                            const SourceFields& source_fields);

/// Returns a dense field's values at the stored size of `image`, which may be null. It returns none
/// if `value` is to be stored as it is.
cv::Mat prepare_record_dense(const Field& field, RecordValue& value, const PreparedImage* image,
                             const SampleBuilder::Reserve& reserve);

/// Converts boxes, keypoints and polygons to pixels of the stored image, and leaves other values.
/// The value must suit the field's dtype and shape. `changes` counts the boxes that were clipped.
void fit_record_coordinates(const RecordField& declared, RecordValue& value,
                            const PreparedImage* image, std::map<Change, std::int64_t>& changes);

}  // namespace dlcache
