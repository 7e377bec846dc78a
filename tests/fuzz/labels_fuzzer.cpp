// An input is a COCO file; or one byte, which picks a text file of a small dataset, and then that
// file's new content. The labels are taken as far as the values that would be stored.
#include <cmath>
#include <cstring>
#include <utility>

#include "compiler/fit_labels.hpp"
#include "compiler/label_values.hpp"
#include "fuzz/fuzzer.hpp"
#include "store/sample_check.hpp"
#include "store/schema.hpp"
#include "support/folder.hpp"

namespace dlcache::fuzz {
namespace {

constexpr int kWidth = 40;
constexpr int kHeight = 30;

struct SourceFile {
  /// Below the dataset's folder, which is the first part.
  const char* path;
  /// Images are never decoded, and are empty.
  const char* content = "";
};

constexpr const char* kCoco = R"({
"images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 30},
           {"id": "b", "file_name": "b.png", "width": 40, "height": 30}],
"categories": [{"id": 3, "name": "cat", "keypoints": ["left_ear", "right_ear"]},
               {"id": 7, "name": "dog"}],
"annotations": [
  {"id": 1, "image_id": 1, "category_id": 3, "bbox": [2, 3, 10.5, 12], "iscrowd": 0,
   "keypoints": [4, 5, 2, 0, 0, 0], "segmentation": [[2, 3, 12, 3, 12, 15]]},
  {"id": 2, "image_id": "b", "category_id": 7, "iscrowd": 1,
   "segmentation": {"size": [30, 40], "counts": [35, 5, 25, 5, 1130]}},
  {"id": 3, "image_id": "b", "category_id": 7, "bbox": [1, 5, 2, 5],
   "segmentation": {"size": [30, 40], "counts": "S15i00aR1"}}]})";

// An empty element is written in full, since `may_lead_out` takes its short form for a path.
constexpr const char* kCvat = R"(<annotations><meta><task><subset>Train</subset><labels>
<label><name>cat</name></label><label><name>ear</name><parent>cat</parent></label>
</labels></task></meta><image name="a.png" width="40" height="30"><tag label="day"></tag>
<box label="cat" xtl="2" ytl="3" xbr="20.5" ybr="12" rotation="30" occluded="1"></box>
<polygon label="dog" points="2,3;12,3;12,15"></polygon>
<ellipse label="dog" cx="9" cy="9" rx="4" ry="2"></ellipse>
<mask label="cat" rle="1, 4, 1" left="5" top="6" width="3" height="2"></mask>
<skeleton label="cat"><points label="ear" points="4,5" outside="0"></points></skeleton>
</image></annotations>)";

constexpr const char* kLabelme = R"({"flags": {"day": true}, "shapes": [
{"label": "cat", "shape_type": "rectangle", "points": [[20, 12], [2, 3]], "group_id": 1},
{"label": "ear", "shape_type": "point", "points": [[4, 5]], "group_id": 1},
{"label": "dog", "shape_type": "circle", "points": [[9, 9], [9, 12]]},
{"label": "dog", "points": [[2, 3], [12, 3], [12, 15]]}],
"imagePath": "a.png", "imageData": "AAAA", "imageHeight": 30, "imageWidth": 40})";

constexpr std::array kTexts = {
    SourceFile{"coco/labels.json", kCoco},
    SourceFile{"boxes/data.yaml",
               "path: set\ntrain: [images]\nval: val.txt\nnc: 2\nnames: {0: cat, 1: \"dog\"}\n"},
    SourceFile{"boxes/set/val.txt", "images/a.png\r\nimages\\b.png\r\n"},
    SourceFile{"boxes/set/labels/a.txt",
               "0 0.5 0.5 0.25 1e-1\n1 0,5 0,5 0,2 0,2\n1 0.1 0.1 0.9 0.1 0.5 0.8\n"},
    SourceFile{"pose/data.yaml",
               "train: images\nnames: [cat]\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\n"
               "kpt_names:\n  0: &ears [earL, earR]\n  1: *ears\n"},
    SourceFile{"pose/labels/a.txt", "0 0.5 0.5 0.4 0.4 0.4 0.4 2 0 0 0\n"},
    SourceFile{"voc/Annotations/a.xml",
               "<annotation><filename>a.png</filename><size><width>40</width><height>30</height>"
               "</size><object><name>cat</name><difficult>1</difficult><bndbox><xmin>1</xmin>"
               "<ymin>2.5</ymin><xmax>20</xmax><ymax>30</ymax></bndbox></object></annotation>"},
    SourceFile{"voc/ImageSets/Main/train.txt", "a\n"},
    SourceFile{"cvat/annotations.xml", kCvat},
    SourceFile{"project/config.yaml",
               "scorer: me\nmultianimalproject: true\nindividuals: [one, two]\n"
               "multianimalbodyparts: [nose]\nuniquebodyparts: [corner]\nbodyparts: MULTI!\n"
               "video_sets:\n  videos/v.mp4: {crop: 0}\n"},
    SourceFile{"project/labeled-data/v/CollectedData_me.csv",
               "scorer,,,me,me,me,me,me,me\nindividuals,,,one,one,two,two,single,single\n"
               "bodyparts,,,nose,nose,nose,nose,corner,corner\ncoords,,,x,y,x,y,x,y\n"
               "labeled-data,v,a.png,1.5,2,,,\"30\",20.25\n"},
    SourceFile{"table/labels.csv", "path;label;split\r\n\"a.png\";cat;train\r\nb;;val\r\n"},
    SourceFile{"flags/train.csv", "id,cat,dog,patient\na,1,0,007\nb,1,1,\n"},
    SourceFile{"list/train.txt", "a.png 0\nb.png 2\n"},
    SourceFile{"lines/metadata.jsonl",
               "{\"file_name\": \"a.png\", \"labels\": [\"cat\", \"dog\"], \"age\": 1.5}\n"},
    SourceFile{"darknet/obj.data", "classes = 1\nnames = data/obj.names\ntrain = data/train.txt\n"},
    SourceFile{"darknet/obj.names", "cat\n"},
    SourceFile{"darknet/train.txt", "data/obj/a.png\n"},
    SourceFile{"darknet/obj/a.txt", "0 0.5 0.5 0.25 0.25\n"},
    SourceFile{"labelme/a.json", kLabelme},
    SourceFile{"labelmap/colours.txt", "# label:color_rgb:parts:actions\nroad:128,64,128::\n"},
    SourceFile{"masks/colours.txt", "name,r,g,b\nroad,128,64,128\nsky,0,0,255\n"},
    SourceFile{"hex/colours.txt", "name\tcolor\nroad\t#804080\n"}};

constexpr std::array kImages = {"coco/a.png",
                                "coco/b.png",
                                "boxes/set/images/a.png",
                                "boxes/set/images/b.png",
                                "pose/images/a.png",
                                "voc/JPEGImages/a.png",
                                "cvat/images/a.png",
                                "project/labeled-data/v/a.png",
                                "table/a.png",
                                "table/b.png",
                                "flags/a.png",
                                "flags/b.png",
                                "list/a.png",
                                "list/b.png",
                                "lines/a.png",
                                "darknet/obj/a.png",
                                "labelme/a.png",
                                "labelmap/images/a.png",
                                "labelmap/masks/a.png",
                                "masks/images/a.png",
                                "masks/masks/a.png",
                                "hex/images/a.png",
                                "hex/masks/a.png"};

/// Layouts also look in the folders above a dataset's.
const Path& root() {
  static const test::Folder folder;
  static const Path path = [] {
    const Path deep = folder / "1/2/3";
    for (const char* image : kImages) {
      test::write_file(deep / image, "");
    }
    for (const SourceFile& file : kTexts) {
      test::write_file(deep / file.path, file.content);
    }
    return deep;
  }();
  return path;
}

/// Whether a path in the text could lead out of the fuzzer's folder, even by way of an escape. A
/// build would walk all the folders that it names.
bool may_lead_out(std::string text) {
  std::erase(text, '\0');
  for (char before = ' '; const char letter : text) {
    const bool in_name = (before >= 'a' && before <= 'z') || before == '<';
    if ((letter == '/' || letter == '\\') && !in_name) {
      return true;
    }
    before = letter;
  }
  return std::ranges::any_of(
      std::array{"..", "\\x", "\\u", "\\U", "\\\n", "\\\r", "&#"},
      [&](const char* sign) { return text.find(sign) != std::string::npos; });
}

void check_coordinates(const LabelValue& value) {
  const Kind kind = value.field.kind;
  if (kind != Kind::boxes && kind != Kind::keypoints && kind != Kind::polygons) {
    return;
  }
  const auto width = static_cast<std::size_t>(value.field.shape.back());
  for (std::size_t i = 0; i < value.bytes.size() / sizeof(float); ++i) {
    float number = 0;
    std::memcpy(&number, &value.bytes[i * sizeof(float)], sizeof(float));
    expect(std::isfinite(number), "every coordinate is finite");
    if (kind == Kind::boxes || (kind == Kind::keypoints && i % width < 2)) {
      expect(number >= 0 && number <= static_cast<float>(i % width % 2 == 0 ? kWidth : kHeight),
             "boxes and keypoints lie within the image");
    }
  }
}

/// Throws Error for a bad label, and std::invalid_argument if one would get past the compiler.
void convert(const SourceSummary& facts, const SourceItem& item) {
  if (!item.problem.empty()) {
    throw Error(item.problem);
  }
  PreparedImage image;
  image.size = image.original_size = {kWidth, kHeight};
  auto stored = label_values(facts.fields, item, fit_labels(item, image), {}, image.size);
  std::erase_if(stored, [](const LabelValue& value) { return value.field.kind == Kind::mask; });
  Manifest manifest;
  manifest.classes = facts.classes;
  std::vector<Value> values;
  for (const LabelValue& value : stored) {
    expect(value.bytes.size() == byte_size(value.field.dtype, value.shape),
           "a value fills its shape");
    check_coordinates(value);
    manifest.fields.push_back(value.field);
    values.push_back({value.field.dtype, value.shape, value.bytes});
  }
  check_fields(manifest.fields);
  check_sample(manifest.fields, manifest.classes.size(), values);
}

bool read_dataset(const Path& file) {
  const Path name = *file.begin();
  SourceOptions options;
  if (file.filename() == "colours.txt") {
    options.mask_colors = root() / file;
  }
  std::unique_ptr<Source> source;
  // Damage may make it look like another layout, to which the options do not apply.
  if (!passes<Error, std::invalid_argument>(
          [&] { source = open_source(root() / name, options, [] {}); })) {
    return false;
  }
  const SourceSummary& facts = source->summary();
  for (const auto* names : {&facts.classes, &facts.splits}) {
    std::ranges::for_each(*names, [](const std::string& text) { check_name("source's", text); });
  }
  bool sound = true;
  source->for_each(
      [&](const SourceItem& item) { sound &= passes<Error>([&] { convert(facts, item); }); });
  return sound;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all = {kCoco};
  for (std::size_t pick = 1; pick < kTexts.size(); ++pick) {
    all.push_back(static_cast<char>(pick) + std::string(kTexts.at(pick).content));
  }
  return all;
}

bool accepts(std::string_view input) {
  if (input.empty()) {
    return false;
  }
  const bool coco = input[0] == '{';
  const SourceFile& file =
      kTexts.at(coco ? 0 : static_cast<unsigned char>(input[0]) % kTexts.size());
  const std::string_view content = input.substr(coco ? 0 : 1);
  if (may_lead_out(std::string(content))) {
    return false;
  }
  test::write_file(root() / file.path, content);
  const bool accepted = read_dataset(file.path);
  test::write_file(root() / file.path, file.content);
  return accepted;
}

}  // namespace dlcache::fuzz
