// Compiles a small dataset of each layout, so that the sanitizers see each reader. The Python tests
// cover the forms that real tools export.
#include <gtest/gtest.h>

#include "compiler/build.hpp"
#include "dlcache/dataset.hpp"
#include "support/folder.hpp"
#include "support/image_files.hpp"
#include "support/quiet_observer.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

struct LayoutCase {
  const char* format;
  /// An empty content stands for an image, and "mask" for a mask.
  std::map<std::string, std::string> files;
  /// A field of the first sample, and its value.
  const char* field;
  Array value;
};

std::vector<LayoutCase> layout_cases() {
  const Array box = array_of<float>({4, 2, 12, 6}, {1, 4});
  const std::vector<std::uint8_t> ones(std::size_t{kFileWidth} * kFileHeight, 1);
  const std::string second = gradient_pixels(20);
  return {
      {"classes", {{"cat/a.png", ""}, {"dog/b.png", ""}}, "label", label_of(0)},
      {"yolo",
       {{"images/train/a.png", ""},
        {"labels/train/a.txt", "0 0.5 0.5 0.5 0.5\n"},
        {"data.yaml", "train: images/train\nnames: [cat]\n"}},
       "boxes",
       box},
      {"coco",
       {{"images/a.png", ""},
        {"annotations.json",
         R"({"images": [{"id": 1, "file_name": "a.png", "width": 16, "height": 8}],
          "annotations": [{"id": 1, "image_id": 1, "category_id": 3, "bbox": [4, 2, 8, 4]}],
          "categories": [{"id": 3, "name": "cat"}]})"}},
       "boxes",
       box},
      {"voc",
       {{"JPEGImages/a.png", ""},
        {"Annotations/a.xml", R"(<annotation><filename>a.png</filename><object><name>cat</name>
          <bndbox><xmin>5</xmin><ymin>3</ymin><xmax>12</xmax><ymax>6</ymax></bndbox>
          </object></annotation>)"}},
       "boxes",
       box},
      {"cvat",
       {{"images/a.png", ""},
        {"annotations.xml", R"(<annotations><version>1.1</version><meta></meta>
          <image id="0" name="a.png" width="16" height="8">
          <box label="cat" xtl="4" ytl="2" xbr="12" ybr="6"/></image></annotations>)"}},
       "boxes",
       box},
      {"labelme",
       {{"a.png", ""},
        {"a.json", R"({"version": "5", "imagePath": "a.png", "imageWidth": 16, "imageHeight": 8,
          "shapes": [{"label": "cat", "shape_type": "rectangle", "points": [[4, 2], [12, 6]]}]})"}},
       "boxes",
       box},
      {"deeplabcut",
       {{"labeled-data/v/a.png", ""},
        {"config.yaml", "Task: t\nscorer: s\nbodyparts: [nose]\n"},
        {"labeled-data/v/CollectedData_s.csv",
         "scorer,s,s\nbodyparts,nose,nose\ncoords,x,y\nlabeled-data/v/a.png,3,4\n"}},
       "keypoints",
       array_of<float>({3.5F, 4.5F, 2}, {1, 1, 3})},
      {"masks",
       {{"images/a.png", ""}, {"masks/a.png", "mask"}},
       "mask",
       array_of(ones, {kFileHeight, kFileWidth})},
      {"pairs",
       {{"images/a.png", ""}, {"depth/a.png", "mask"}},
       "depth",
       array_of(ones, {kFileHeight, kFileWidth, 1})},
      {"csv",
       {{"a.png", ""}, {"b.png", ""}, {"labels.csv", "file,label\na.png,dog\nb.png,cat\n"}},
       "label",
       label_of(1)},
      {"frames",
       {{"v/10.png", ""}, {"v/9.png", ""}},
       "image",
       array_of<std::uint8_t>({second.begin(), second.end()}, {kFileHeight, kFileWidth, 3})},
  };
}

TEST(Layouts, AreRecognisedAndGiveTheirLabels) {
  for (const auto& [format, files, field, value] : layout_cases()) {
    SCOPED_TRACE(format);
    const Folder folder;
    for (int shade = 0; const auto& [name, content] : files) {
      const std::string pixels = content == "mask"
                                     ? std::string(std::size_t{kFileWidth} * kFileHeight, 1)
                                     : gradient_pixels(shade += 10);
      write_file(folder / "source" / name,
                 content.empty() || content == "mask" ? png_file(pixels) : content);
    }
    BuildOptions options;
    if (format == std::string_view("frames")) {
      options.source.format = format;  // Nothing tells sequences from classes.
    } else if (format == std::string_view("pairs")) {
      options.source.depth = folder / "source" / "depth";
    }
    QuietObserver observer;
    const BuildResult built = build_cache(folder / "source", folder / "cache", options, observer);
    EXPECT_EQ(built.manifest.build["options"]["format"], format);
    EXPECT_TRUE(same(Dataset(folder / "cache").read(0, field), value));
  }
}

}  // namespace
}  // namespace dlcache::test
