<gresources>
  <gresource prefix="/gtv">
    <file>load_dialog.ui</file>
    <file>menus.ui</file>
    <file>window.ui</file>
  </gresource>
</gresources>
