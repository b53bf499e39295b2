"""Writes pixels into each kind of file that users bring."""

import struct

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom import uid

TILE = 128


def per_cm(mpp, mpp_y=None):
    return {"resolution": (1e4 / mpp, 1e4 / (mpp_y or mpp)), "resolutionunit": "centimeter"}


def tiff(path, pixels, mpp=1.0, **options):
    options = {"photometric": "rgb", "tile": (TILE, TILE), **per_cm(mpp), **options}
    tifffile.imwrite(path, pixels, **options)
    return path


def strip_tiff(path, pixels, mpp=1.0, **options):
    return tiff(path, pixels, mpp, **{"tile": None, "compression": "lzw", **options})


def jpeg_tiff(path, pixels, mpp=1.0):
    return tiff(path, pixels, mpp, compression="jpeg", compressionargs={"level": 95})


def _quarter(pixels):
    return cv2.resize(pixels, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)


def aperio(path, pixels, mpp=1.0, note="", label=None):
    """As Aperio writes it: JPEG of plain RGB, with no marker that says so."""

    def tiles():
        padded = np.pad(pixels, ((0, TILE), (0, TILE), (0, 0)), mode="edge")
        for y in range(0, pixels.shape[0], TILE):
            for x in range(0, pixels.shape[1], TILE):
                tile = padded[y : y + TILE, x : x + TILE].copy()
                data = imagecodecs.jpeg8_encode(tile, 95, colorspace="RGB", outcolorspace="RGB")
                adobe = data.index(b"\xff\xee")
                data = bytearray(data[:adobe] + data[adobe + 16 :])
                frame, scan = data.index(b"\xff\xc0"), data.index(b"\xff\xda")
                data[frame + 10 : frame + 19 : 3] = data[scan + 5 : scan + 11 : 2] = b"\0\1\2"
                yield bytes(data)

    header = "Aperio Image Library v12\r\n"
    with tifffile.TiffWriter(path) as writer:
        writer.write(
            tiles(),
            shape=pixels.shape,
            dtype="uint8",
            tile=(TILE, TILE),
            photometric="rgb",
            compression="jpeg",
            compressionargs={"outcolorspace": "rgb"},
            description=f"{header}JPEG/RGB|AppMag = 20|MPP = {mpp}|Filename = {note}",
            metadata=None,
        )
        writer.write(_quarter(pixels), description=header, metadata=None)
        if label is not None:
            writer.write(label, description=f"{header}label", subfiletype=1, metadata=None)
    return path


def ome_tiff(path, pixels, mpp=1.0):
    sizes = {"PhysicalSizeX": mpp * 1000, "PhysicalSizeY": mpp * 1000}
    units = {"PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm"}
    options = {"photometric": "rgb", "tile": (TILE, TILE), "compression": "zlib"}
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(pixels, subifds=1, metadata=sizes | units, **options)
        writer.write(_quarter(pixels), subfiletype=1, **options)
    return path


def ome_channels(path, pixels, mpp=1.0):
    metadata = {"axes": "CYX", "PhysicalSizeX": mpp, "PhysicalSizeY": mpp}
    planes = pixels.transpose(2, 0, 1)
    tifffile.imwrite(path, planes, ome=True, photometric="minisblack", metadata=metadata)
    return path


def imagej(path, pixels, mpp=1.0):
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / mpp,) * 2, metadata={"unit": "um"})
    return path


def leica(path, pixels, mpp=1.0, offset=(3000, 5000)):
    """The scanned area lies at `offset` on a larger canvas."""
    height, width = pixels.shape[:2]
    nm = round(mpp * 1000)
    description = f"""<?xml version="1.0"?>
    <scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
    <collection sizeX="{20000 * nm}" sizeY="{20000 * nm}"><image>
    <pixels><dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/>
    <dimension sizeX="{width // 4}" sizeY="{height // 4}" r="1" ifd="1"/></pixels>
    <view sizeX="{width * nm}" sizeY="{height * nm}"
      offsetX="{offset[0] * nm}" offsetY="{offset[1] * nm}"/>
    <scanSettings><objectiveSettings><objective>10</objective></objectiveSettings>
    <illuminationSettings><illuminationSource>brightfield</illuminationSource>
    </illuminationSettings></scanSettings></image></collection></scn>"""
    options = {"tile": (TILE, TILE), "compression": "jpeg", "compressionargs": {"level": 95}}
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        writer.write(pixels, description=description, metadata=None, **per_cm(mpp), **options)
        writer.write(_quarter(pixels), metadata=None, **options)
    return path


def dicom(path, pixels, mpp=1.0, patient_id="1"):
    rows, columns = pixels.shape[0] // TILE, pixels.shape[1] // TILE
    frames = pixels.reshape(rows, TILE, columns, TILE, 3).swapaxes(1, 2)
    image = pydicom.Dataset()
    image.file_meta = pydicom.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    measures, shared = pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing = [mpp / 1000] * 2
    shared.PixelMeasuresSequence = [measures]
    image.update(
        {
            "SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage,
            "SOPInstanceUID": uid.generate_uid(),
            "SeriesInstanceUID": uid.generate_uid(),
            "PatientID": patient_id,
            "ImageType": ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
            "DimensionOrganizationType": "TILED_FULL",
            "SharedFunctionalGroupsSequence": [shared],
            "TotalPixelMatrixColumns": columns * TILE,
            "TotalPixelMatrixRows": rows * TILE,
            "TotalPixelMatrixFocalPlanes": 1,
        }
    )
    image.set_pixel_data(frames.reshape(-1, TILE, TILE, 3), "RGB", 8)
    image.save_as(path, enforce_file_format=True)
    return path


def photograph(file_format, **options):
    def write(path, pixels, mpp=1.0):
        image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
        image.save(path, file_format, dpi=(25400 / mpp,) * 2, **options)
        return path

    return write


png = photograph("PNG", compress_level=1)
jpeg = photograph("JPEG", quality=95)
bmp = photograph("BMP")

CONTAINERS = {
    "tiled-tiff": tiff,
    "strip-tiff": strip_tiff,
    "zstd-strips": lambda path, pixels: strip_tiff(path, pixels, compression="zstd"),
    "jpeg-tiff": jpeg_tiff,
    "aperio": aperio,
    "ome-tiff": ome_tiff,
    "ome-channels": ome_channels,
    "imagej": imagej,
    "leica": leica,
    "dicom": dicom,
    "png": png,
    "jpeg": jpeg,
    "bmp": bmp,
}


def corrupt_tiles(path, indices):
    """Overwrites the second half of these stored tiles, as a bad disk sector would."""
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        spans = [(page.dataoffsets[index], page.databytecounts[index]) for index in indices]
    with path.open("r+b") as file:
        for offset, length in spans:
            file.seek(offset + length // 2)
            file.write(b"\xff\xd9" + bytes(length // 2 - 2))
    return path


def swapped_profile():
    """An ICC profile for pixels whose red and blue are exchanged."""
    profile = bytearray(imagecodecs.cms_profile("srgb"))
    (count,) = struct.unpack(">I", profile[128:132])
    table = bytes(profile[132 : 132 + 12 * count])
    red, blue = 132 + table.index(b"rXYZ"), 132 + table.index(b"bXYZ")
    profile[red : red + 4], profile[blue : blue + 4] = b"bXYZ", b"rXYZ"
    return bytes(profile)
