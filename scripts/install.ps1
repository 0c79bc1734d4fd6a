# Installs or upgrades Magpie on Windows, with no compiler and no administrator.
#   install.ps1 SOURCE [FOLDER]
# SOURCE is an archive, or the address that a release's files are under.
param(
    [Parameter(Mandatory)] [string] $Source,
    [string] $Folder = "$env:LOCALAPPDATA\Programs\Magpie"
)
$ErrorActionPreference = 'Stop'
# Windows PowerShell downloads many times slower while it draws progress.
$ProgressPreference = 'SilentlyContinue'

function Get-File($From, $To) {
    try {
        if ($From -match '^https?://') { Invoke-WebRequest -UseBasicParsing -Uri $From -OutFile $To }
        else { Copy-Item -LiteralPath $From -Destination $To }
    } catch {
        throw "$From cannot be read ($_); give an archive with its .sha256 file beside it, or a release's address"
    }
}

if ($Source -notlike '*.zip') { $Source = $Source.TrimEnd('/', '\') + '/magpie-windows-x86_64.zip' }
$Folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Folder)
$stage = [IO.Directory]::CreateDirectory([IO.Path]::GetTempPath() + [Guid]::NewGuid()).FullName
try {
    Get-File "$Source.sha256" "$stage/checksum"
    Get-File $Source "$stage/archive.zip"
    $expected = (-split (Get-Content -LiteralPath "$stage/checksum" -Raw))[0]
    if ((Get-FileHash -LiteralPath "$stage/archive.zip" -Algorithm SHA256).Hash -ne $expected) {
        throw "$Source does not match its checksum, so nothing was installed; download it again"
    }
    Expand-Archive -LiteralPath "$stage/archive.zip" -DestinationPath $stage
    $null = [IO.Directory]::CreateDirectory($Folder)
    foreach ($program in 'magpie.exe', 'magpie-capture.exe') {
        try { [IO.File]::Copy("$stage/magpie-windows-x86_64/$program", "$Folder/$program", $true) }
        catch { throw "$program cannot be put in $Folder ($_); stop her if she is running, and try again" }
    }
} finally {
    Remove-Item -LiteralPath $stage -Recurse -Force
}

if ($env:OS -eq 'Windows_NT') {
    # The registry is used directly, so that entries such as %USERPROFILE% stay unexpanded.
    $entries = @((Get-Item HKCU:\Environment).GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' -ne '')
    if ($entries -notcontains $Folder) {
        Set-ItemProperty HKCU:\Environment Path (($entries + $Folder) -join ';') -Type ExpandString
        # Changing any variable this way tells Explorer to read them all again.
        [Environment]::SetEnvironmentVariable('MAGPIE_INSTALLING', [NullString]::Value, 'User')
    }
}
if (-not (Get-Command ffmpeg -ErrorAction SilentlyContinue)) {
    'To hear sound files and watch clips, she needs ffmpeg: winget install Gyan.FFmpeg'
}
"Installed Magpie in $Folder. Open a new window, and start her with: magpie"
