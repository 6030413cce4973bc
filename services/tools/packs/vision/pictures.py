"""Reading an image, and making it legible to Tesseract."""

import io
import math
import warnings

from exchange import Failure
from PIL import (  # type: ignore[import-not-found, unused-ignore]
    Image,
    ImageChops,
    ImageFilter,
    ImageOps,
    UnidentifiedImageError,
)

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
MAX_PIXELS = 40_000_000
MAX_SIDE = 30_000
# Screen text is too small for Tesseract, so a picture is enlarged up to about this size.
ENLARGED_PIXELS = 9_000_000

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.simplefilter("error", Image.DecompressionBombWarning)


def decode(data: bytes) -> Image.Image:
    """Return an image's first frame, upright and in gray."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
        if max(image.size) > MAX_SIDE:
            raise Failure("limit", f"the image has a side of more than {MAX_SIDE:,} pixels")
        ImageOps.exif_transpose(image, in_place=True)
        return _gray(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Failure("limit", f"the image has more than {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise Failure("invalid_arguments", "the file is not a PNG, JPEG, WebP, GIF, BMP or TIFF image") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise Failure("invalid_arguments", f"the image is damaged: {error}") from error


def _gray(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        return image.convert("I").point(lambda level: level / 256).convert("L")
    if not image.has_transparency_data:
        return image.convert("L")
    gray, alpha = image.convert("LA").split()
    # Light text needs a dark ground.
    levels = gray.histogram(alpha)
    ground = Image.new("L", image.size, 0 if sum(levels[200:]) > sum(levels[:200]) else 255)
    ground.paste(gray, mask=alpha)
    return ground


def ink(gray: Image.Image) -> Image.Image:
    """Return dark on white whatever differs from its surroundings, but for straight lines.

    One threshold for a whole screen loses the labels of colored buttons and dark panels.
    """
    # A wider picture is most likely of a denser screen.
    density = max(1, gray.width // 1200)
    ground = gray.reduce(2 * density).filter(ImageFilter.MedianFilter(13))
    ground = ground.resize(gray.size, Image.Resampling.NEAREST)
    marks = ImageChops.difference(gray, ground)
    # Tesseract passes over a word that has a tight border.
    solid = marks.point(lambda level: 255 * (level > 24))
    for reach in ((12 * density, 0), (0, 8 * density)):
        middles = solid.filter(ImageFilter.BoxBlur(reach)).point(lambda level: 255 * (level > 252))
        strokes = middles.filter(ImageFilter.BoxBlur(reach)).point(lambda level: 255 * (level > 0))
        marks.paste(0, mask=strokes)
    return marks.point(lambda level: max(0, 255 - level * 3 // 2))


def enlarged(gray: Image.Image) -> tuple[bytes, int]:
    """Return a file for Tesseract, and by how much it is larger."""
    fits = math.isqrt(ENLARGED_PIXELS // (gray.width * gray.height))
    scale = max(1, min(2, fits, MAX_SIDE // max(gray.size)))
    file = io.BytesIO()
    size = gray.width * scale, gray.height * scale
    gray.resize(size, Image.Resampling.BICUBIC).save(file, "PPM")
    return file.getvalue(), scale
